package handover

import (
	"errors"
	"testing"
)

func TestATokenOfThisFormatStillOpens(t *testing.T) {
	got, err := Parse(" ql1.am9i.cWwxIEEuMSA3QGggbmlnaHRseQ.false.2.3.150203a7\r\n")
	if want := (Token{Name: "job", Value: "ql1 A.1 7@h nightly", Permit: 2, Permits: 3}); got != want || err != nil {
		t.Errorf("Parse = %+v, %v; want %+v, which is %s", got, err, want, want)
	}
}

func FuzzTokensSurviveWholeOrNotAtAll(f *testing.F) {
	f.Add("a\x00\xff {b}", "ql1 x.1 1@h ", true, uint8(0), uint16(9))
	f.Add("n", "v", false, uint8(3), uint16(0))
	f.Fuzz(func(t *testing.T, name, value string, shared bool, permits uint8, at uint16) {
		if name == "" || value == "" || len(name)+len(value) > 2048 {
			t.Skip()
		}
		want := Token{Name: name, Value: value, Shared: shared && permits == 0, Permit: int(permits), Permits: int(permits)}
		text := want.String()
		if got, err := Parse(text); got != want || err != nil {
			t.Fatalf("Parse(%q) = %+v, %v; want %+v", text, got, err, want)
		}
		changed := []byte(text)
		cut := int(at) % len(text)
		changed[cut] ^= 1
		for _, bad := range []string{string(changed), text[:cut], name} {
			if got, err := Parse(bad); !errors.Is(err, ErrMalformed) && got.String() != bad {
				t.Fatalf("Parse(%q) = %+v, %v", bad, got, err)
			}
		}
	})
}
