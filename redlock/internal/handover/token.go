// Package handover is the format of the tokens that pass a lock between processes.
package handover

import (
	"encoding/base64"
	"errors"
	"fmt"
	"hash/crc32"
	"strings"
)

// ErrMalformed is the error for text that is not a token.
var ErrMalformed = errors.New("the token is not one that Detach made, or was cut short or changed")

// maxBytes is well above the longest token, and keeps Parse quick.
const maxBytes = 8 << 10

// Token is what the next holder needs to find a lock.
type Token struct {
	Name, Value     string
	Shared          bool
	Permit, Permits int
}

// String returns one word that is safe in URLs, JSON and shells.
func (t Token) String() string {
	encode := base64.RawURLEncoding.EncodeToString
	body := fmt.Sprintf("ql1.%s.%s.%t.%d.%d", encode([]byte(t.Name)), encode([]byte(t.Value)), t.Shared, t.Permit, t.Permits)
	return fmt.Sprintf("%s.%08x", body, crc32.ChecksumIEEE([]byte(body)))
}

// Parse undoes [Token.String], ignoring white space around the token.
func Parse(text string) (Token, error) {
	text = strings.TrimSpace(text)
	if len(text) > maxBytes {
		return Token{}, ErrMalformed
	}
	var t Token
	var name, value string
	_, scanErr := fmt.Sscanf(strings.ReplaceAll(text, ".", " "), "ql1 %s %s %t %d %d", &name, &value, &t.Shared, &t.Permit, &t.Permits)
	rawName, nameErr := base64.RawURLEncoding.DecodeString(name)
	rawValue, valueErr := base64.RawURLEncoding.DecodeString(value)
	t.Name, t.Value = string(rawName), string(rawValue)
	plain := t.Permits == 0 && t.Permit == 0
	permit := !t.Shared && t.Permit >= 1 && t.Permit <= t.Permits
	if errors.Join(scanErr, nameErr, valueErr) != nil || t.String() != text || !plain && !permit {
		return Token{}, ErrMalformed
	}
	return t, nil
}
