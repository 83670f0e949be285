package main

import (
	"errors"
	"strings"
	"time"
)

// duration is a flag value that also takes a bare number of seconds, as flock, sleep and timeout do.
type duration time.Duration

func (d *duration) Set(text string) error {
	text = strings.ToLower(strings.Join(strings.Fields(text), ""))
	if strings.Trim(text, "0123456789.") == "" {
		text += "s"
	}
	parsed, err := time.ParseDuration(text)
	if err != nil || parsed < 0 {
		return errors.New("want a duration such as 500ms, 30s or 1h30m")
	}
	*d = duration(parsed)
	return nil
}

// String gives "0" for zero, which keeps pflag from showing it as a default.
func (d *duration) String() string {
	if *d == 0 {
		return "0"
	}
	return time.Duration(*d).String()
}

func (*duration) Type() string { return "duration" }

// rounded shows a duration with about as many digits as a reader can use.
func rounded(d time.Duration) string {
	switch size := d.Abs(); {
	case size >= time.Second:
		return d.Round(100 * time.Millisecond).String()
	case size >= 10*time.Millisecond:
		return d.Round(time.Millisecond).String()
	default:
		return d.Round(10 * time.Microsecond).String()
	}
}

func milliseconds(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }
