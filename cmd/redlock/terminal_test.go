package main

import (
	"encoding/json"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"
)

func actsOnTerminal(text string) bool {
	return !utf8.ValidString(text) || strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsGraphic(r) })
}

func TestPrintable(t *testing.T) {
	for text, want := range map[string]string{
		`stock:42 "größe" 锁`:   `stock:42 "größe" 锁`,
		"\x1b[2J\r\n\t":        `\x1b[2J\r\n\t`,
		"\u009b\u202e\x7f\xff": `\u009b\u202e\x7f\xff`,
	} {
		if got := printable(text); got != want {
			t.Errorf("printable(%q) = %s, want %s", text, got, want)
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		if got := printable(string(rapid.SliceOf(rapid.Byte()).Draw(t, "bytes"))); actsOnTerminal(got) {
			t.Fatalf("%q is not printable", got)
		}
	})
}

func TestJSONIsPrintableAndExact(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.String().Draw(t, "text")
		var out strings.Builder
		if err := printJSON(&out, text); err != nil {
			t.Fatal(err)
		}
		var back string
		err := json.Unmarshal([]byte(out.String()), &back)
		if err != nil || back != text || actsOnTerminal(strings.TrimSuffix(out.String(), "\n")) {
			t.Fatalf("%q came out as %q (%v)", text, out.String(), err)
		}
	})
}
