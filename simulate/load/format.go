package load

import (
	"math"
	"strconv"
	"time"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

// FormatNumber rounds to the three significant digits that a measurement can
// bear, and groups thousands: "48,300", "1.15".
func FormatNumber(value float64) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(value, 'e', significantDigits-1, 64), 64)
	if math.Abs(rounded) < 1000 {
		return strconv.FormatFloat(rounded, 'f', -1, 64)
	}
	return message.NewPrinter(language.English).Sprintf("%.0f", rounded)
}

// FormatDuration is FormatNumber with a fitting unit: "142 µs", "7.31 ms".
func FormatDuration(d time.Duration) string {
	switch {
	case d < time.Millisecond:
		return FormatNumber(float64(d)/float64(time.Microsecond)) + " µs"
	case d < time.Second:
		return FormatNumber(float64(d)/float64(time.Millisecond)) + " ms"
	default:
		return FormatNumber(d.Seconds()) + " s"
	}
}
