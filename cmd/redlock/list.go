package main

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// spaceBeforeUnit is the one space that does not separate items: "5 ms".
var spaceBeforeUnit = regexp.MustCompile(`(?i)\s+([nuµm]?s)\b`)

// listInto parses a flag's items, separated by commas or spaces, and adds the new ones to list.
func listInto[Item comparable](list *[]Item, parse func(string) (Item, error)) func(string) error {
	return func(text string) error {
		text = spaceBeforeUnit.ReplaceAllString(text, "$1")
		for field := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' || unicode.IsSpace(r) }) {
			item, err := parse(field)
			if err != nil {
				return err
			}
			if !slices.Contains(*list, item) {
				*list = append(*list, item)
			}
		}
		return nil
	}
}

func parseCount(text string) (int, error) {
	count, err := strconv.Atoi(text)
	if err != nil {
		return 0, fmt.Errorf("%q is not a whole number", text)
	}
	return count, nil
}

func parseDelay(text string) (time.Duration, error) {
	var d duration
	err := d.Set(text)
	return time.Duration(d), err
}
