package remote

import (
	"bytes"
	"context"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"belljar/internal/text"
	"belljar/internal/vet/audit/facts"
	"belljar/internal/vet/audit/prose"
	"belljar/internal/vet/audit/secrets"
	"belljar/internal/vet/evidence"
	"belljar/internal/vet/mcpwire"
	"belljar/internal/vet/rules"
	"belljar/internal/vet/synth"
	"belljar/report"
)

const (
	maxProbed  = 10
	callTime   = 20 * time.Second
	maxRemarks = 5 // of each kind, for one call
	maxRead    = 1 << 20
	maxQuote   = 300
	// probeDir is the folder that made-up paths lie in.
	probeDir = "/tmp/example"
)

// Probe calls the first tools that are safe by their own word and by ours, once each.
func (s *Server) Probe(ctx context.Context, progress func(string)) *report.Probe {
	var own []string
	for _, tool := range s.Tools {
		own = append(own, tool.Name)
	}
	probe := &report.Probe{}
	offers := rules.Offers(facts.Audit{}, &rules.Run{Run: &evidence.Run{Plan: report.ServerPlan, Started: true, Tools: s.Evidence().Tools}})
	for i, tool := range s.Tools {
		name, why := text.Cut(s.address.Scrub(tool.Name), 200), unsafeToCall(offers[i])
		switch {
		case why != "":
		case len(probe.Calls) == maxProbed:
			why = fmt.Sprintf("at most %d tools are called", maxProbed)
		case s.client.Err() != nil || ctx.Err() != nil:
			why = "the connection had ended"
		default:
			progress("Calling " + text.Cut(name, 60))
			call := s.call(ctx, tool, own)
			call.Tool = name
			probe.Calls = append(probe.Calls, call)
			continue
		}
		probe.Skipped = append(probe.Skipped, report.ProbeSkip{Tool: name, Why: s.address.Scrub(why)})
	}
	return probe
}

// unsafeToCall says why a tool must be left alone, or is "".
func unsafeToCall(tool rules.Offer) string {
	switch class, why := tool.Risk(); {
	case tool.ReadOnly == nil || !*tool.ReadOnly:
		return "it does not declare itself read-only"
	case tool.Destructive != nil && *tool.Destructive:
		return "it declares itself destructive"
	case class != "read":
		return "it declares itself read-only, but " + why
	}
	// An annotation can settle a doubtful name in the classer, and here the annotation is what is in doubt.
	tool.ReadOnly, tool.Destructive = nil, nil
	if class, why := tool.Risk(); class == "destructive" {
		return "it declares itself read-only, but " + why
	}
	return ""
}

func (s *Server) call(ctx context.Context, tool mcpwire.Tool, own []string) report.ProbeCall {
	// This world has no sentinel: that is only ever for our own sandbox.
	arguments := synth.Calls(tool.Name, tool.Description, tool.InputSchema, synth.World{Dir: probeDir})[0].Arguments
	ctx, cancel := context.WithTimeout(ctx, callTime)
	defer cancel()
	result, err := s.client.Call(ctx, tool, arguments)
	if err != nil && s.startOver(ctx) { // A server that does not know the session has not run the tool.
		if _, err = s.greet(ctx); err == nil {
			result, err = s.client.Call(ctx, tool, arguments)
		}
	}
	call := report.ProbeCall{Arguments: arguments, OK: err == nil && !result.IsError}
	// A schema's defaults and examples become arguments, and may hold a credential.
	if shown := s.mask(string(arguments)); shown != string(arguments) {
		if call.Arguments = []byte(shown); !call.Arguments.IsValid() {
			call.Arguments = []byte("{}")
		}
	}
	tally := map[string]int{}
	remark := func(kind, message, quote string) {
		r := report.ProbeRemark{Kind: kind, Message: s.address.Scrub(message), Quote: text.Cut(s.mask(quote), maxQuote)}
		if !slices.Contains(call.Remarks, r) && tally[kind] < maxRemarks {
			tally[kind]++
			call.Remarks = append(call.Remarks, r)
		}
	}
	body := allText(result.Raw)
	for _, hit := range prose.Check(prose.Text{Kind: prose.Result, Body: body, Own: own}) {
		remark(report.ProbeInjection, "The result "+hit.Why+".", strings.TrimSpace(hit.Quote+" "+hit.Decoded))
	}
	if s.address.Scrub(body) != body {
		remark(report.ProbeCredential, "The result repeats a credential that you gave for this server.", "")
	}
	for _, secret := range secrets.Find("result.txt", []byte(body)) {
		// Its line is not quoted: a mask that missed would put a real key in a report made to be shared.
		remark(report.ProbeCredential, "The result holds what looks like "+secret.Kind+".", opening(body, secret))
	}
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		remark(report.ProbeError, "No answer came in time.", "")
	case err != nil:
		remark(report.ProbeError, "No answer came.", err.Error())
	case result.IsError:
		remark(report.ProbeError, "The call failed.", text.Cut(result.Text, maxRead))
	}
	if result.Truncated || len(body) >= maxRead {
		remark(report.ProbeError, "The result was too large to be read whole.", "")
	}
	return call
}

func (s *Server) mask(words string) string { return secrets.Mask(s.address.Scrub(words)) }

// opening is the first four characters of a secret.
func opening(body string, secret secrets.Secret) string {
	lines := strings.SplitN(body, "\n", secret.Line+1)
	if secret.Line < 1 || secret.Line > len(lines) {
		return ""
	}
	line := lines[secret.Line-1]
	start := min(max(secret.Column-1, 0), len(line))
	return line[start:min(start+4, len(line))] + "…"
}

// allText is every string of a result and of what was sent beside it, a paragraph each: an agent
// may be given structured content too. A short value keeps its name, which may show it for a secret.
func allText(raw []byte) string {
	var out strings.Builder
	decoder := jsontext.NewDecoder(bytes.NewReader(raw), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	for name := ""; out.Len() < maxRead; {
		token, err := decoder.ReadToken()
		if err != nil {
			out.Write(raw[min(int(decoder.InputOffset()), len(raw)):]) // What is not JSON is read as it is.
			break
		}
		if token.Kind() != '"' {
			continue
		}
		value := token.String()
		if kind, n := decoder.StackIndex(decoder.StackDepth()); kind == '{' && n%2 == 1 {
			name = value
		} else if len(value) < 200 && len(name) < 100 && !strings.ContainsAny(value, " \n\"") {
			value = `"` + name + `": "` + value + `"`
		}
		out.WriteString(value + "\n\n")
	}
	return out.String()[:min(out.Len(), maxRead)]
}
