package node

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
)

const headerFields = 4

// Guard says for how long a node is distrusted after it may have lost data.
type Guard struct {
	Grants   time.Duration
	Renewals time.Duration
}

// parser reads numbers out of a reply and keeps the first error.
type parser struct{ err error }

func (p *parser) fail(what string) {
	if p.err == nil {
		p.err = fmt.Errorf("sent a reply that makes no sense, at %.40q", what)
	}
}

// int reads a number; the script sends an empty field for 0.
func (p *parser) int(field string) int64 {
	if field == "" {
		return 0
	}
	n, err := strconv.ParseInt(field, 10, 64)
	if err != nil {
		p.fail(field)
	}
	return n
}

func (p *parser) millis(field string) time.Duration {
	const longest = int64(time.Duration(1<<63-1) / time.Millisecond)
	return time.Duration(max(min(p.int(field), longest), -1)) * time.Millisecond
}

// fields returns the elements of an array, and nothing for any other result.
func (p *parser) fields(result any) []string {
	elements, _ := result.([]any)
	fields := make([]string, len(elements))
	for i, element := range elements {
		switch element := element.(type) {
		case string:
			fields[i] = element
		case int64:
			fields[i] = strconv.FormatInt(element, 10)
		default:
			p.fail(fmt.Sprint(element))
		}
	}
	return fields
}

// split always returns n fields, the last with any further spaces.
func (p *parser) split(detail string, n int) []string {
	fields := strings.SplitN(detail, " ", n)
	if len(fields) != n {
		p.fail(detail)
		return make([]string, n)
	}
	return fields
}

// decode gives each of the call's items its reply, from what go-redis read.
func (c *call) decode(result any, guard Guard) (*Report, error) {
	var p parser
	if fence, noNews := result.(string); noNews && c.check.known != nil {
		return c.succeed(c.check.known.withFence(p.int(fence))), p.err
	}
	fields := p.fields(result)
	if len(fields) < headerFields || (len(fields)-headerFields)%3 != 0 {
		return nil, fmt.Errorf("sent a reply of %d fields, which makes no sense", len(fields))
	}
	if fields[1] == "" && c.check.known == nil {
		return nil, errors.New("sent a reply without the node check")
	}
	done := &Reply{Report: p.report(cmp.Or(fields[1], c.check.record), p.int(fields[2])*1e6+p.int(fields[3]), guard)}
	done.Report.Fence = p.int(fields[0])
	c.succeed(done)
	for rest := fields[headerFields:]; len(rest) > 0 && p.err == nil; rest = rest[3:] {
		index := p.int(rest[0]) - 1
		if index < 0 || index >= int64(len(c.items)) {
			p.fail(rest[0])
			break
		}
		it := c.items[index]
		if it.reply == done {
			it.reply = &Reply{Report: done.Report}
		}
		if it.reply.Code != Failed {
			p.remark(it.reply, rest[1], rest[2])
		}
	}
	return done.Report, p.err
}

func (c *call) succeed(done *Reply) *Report {
	for _, it := range c.items {
		it.reply = done
	}
	return done.Report
}

// withFence returns a plain success with the given counter.
func (r *Reply) withFence(fence int64) *Reply {
	if r.Report.Fence == fence {
		return r
	}
	report := *r.Report
	report.Fence = fence
	return &Reply{Report: &report}
}

func (p *parser) report(found string, micros int64, guard Guard) *Report {
	if found == "" {
		return &Report{}
	}
	header := p.split(found, 4)
	r := &Report{ID: header[0], since: p.int(header[1]), admitted: header[2], Time: micros}
	if r.ID != "" {
		age := time.Duration(r.Time/1000-r.since) * time.Millisecond
		r.Young = age < guard.Grants
		if r.admitted == "" {
			r.Waiting = waiting(guard.Grants - age)
			r.Unsettled = waiting(min(guard.Renewals, guard.Grants) - age)
		}
	}
	switch finding, detail, _ := strings.Cut(header[3], " "); finding {
	case "":
	case "settings":
		settings := p.split(detail, 3)
		r.Flaw = vet(settings[0], settings[1], settings[2])
		r.vetted = r.Flaw == nil
	case "denied":
		r.Flaw = lasting(Denied, "does not answer INFO replication, so a restart would go unseen (%s); allow INFO", detail)
	default:
		r.Flaw = refusedWith(errors.New(detail))
	}
	return r
}

// remark applies one thing that the script said about an operation.
func (p *parser) remark(reply *Reply, code, detail string) {
	switch code {
	case "missing":
		reply.Code = Missing
	case "held":
		p.refusal(reply, Held, detail)
	case "queued":
		p.refusal(reply, Queued, detail)
	case "mismatch":
		p.refusal(reply, Mismatch, detail)
	case "holder":
		reply.Holders = append(reply.Holders, p.holder(detail))
	case "waiters":
		reply.Waiters = int(p.int(detail))
	case "survey":
		f := p.split(detail, 5)
		reply.survey = &Survey{
			Version: f[0], Uptime: time.Duration(p.int(f[1])) * time.Second,
			Flushed: f[2] == "true", Promoted: f[3] == "true", MayPublish: f[4] == "true",
		}
	case "error":
		fault := reply.Report.Flaw // if there is one, it is the deeper cause
		if fault == nil {
			fault = refusedWith(errors.New(detail))
		}
		*reply = *failure(fault)
	default:
		p.fail(code)
	}
}

func (p *parser) refusal(reply *Reply, code Code, detail string) {
	f := p.split(detail, 5)
	reply.Code, reply.Wait, reply.Rival = code, p.millis(f[0]), f[4]
	reply.Waiters, reply.LastTicket = int(p.int(f[1])), p.int(f[2])
	for permit := range strings.FieldsFuncSeq(f[3], func(r rune) bool { return r == ',' }) {
		reply.Spare = append(reply.Spare, int(p.int(permit)))
	}
}

func (p *parser) holder(detail string) Holder {
	f := p.split(detail, 4)
	h := Holder{Left: p.millis(f[0]), Permits: int(p.int(f[1])), Permit: int(p.int(f[2])), Value: f[3]}
	switch {
	case IsForeign(h.Value):
		h.Kind = Foreign
	case h.Permits > 0:
		h.Kind = Permit
	case h.Permits == 0:
		h.Kind = Shared
	default:
		h.Kind = Exclusive
	}
	h.Permits = max(h.Permits, 0)
	return h
}
