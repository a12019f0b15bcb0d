package relay

import (
	"bytes"
	"cmp"
	"errors"
	"math"
	"slices"
	"strings"
)

// features are what a server may ask of a client only if the rules say so.
var features = [...]string{"sampling", "elicitation", "roots"}

func (rules *Rules) allows(feature string) bool {
	return feature == "sampling" && rules.Sampling || feature == "elicitation" && rules.Elicitation || feature == "roots" && rules.Roots
}

// checkMethod refuses the methods of a feature that is not allowed, in any spelling.
func (r *Relay) checkMethod(method string) error {
	area := strings.TrimPrefix(fold(method), "notifications")
	for _, feature := range features {
		if strings.HasPrefix(area, feature) && !r.rules.Load().allows(feature) {
			advice := ""
			if r.config.Refused != nil {
				advice = r.config.Refused(feature)
			}
			return errors.New(cmp.Or(advice, "belljar guard: the policy does not allow "+feature+"."))
		}
	}
	return nil
}

// checkResult returns a result less the definitions that are held back, or nil
// if it may pass as it is. It fails if the result asks for what is not allowed.
// No client takes definitions from a tool's own result, so there they are not looked for.
func (r *Relay) checkResult(raw []byte, definitions bool, depth int) ([]byte, error) {
	if !isObject(raw) {
		// Some parsers fill a record from an array, by position, or from JSON in a string.
		if bytes.ContainsAny(raw, `{\`) || bytes.HasPrefix(raw, []byte("[")) && bytes.Contains(raw, []byte(`"`)) {
			return nil, errUnclear
		}
		return nil, nil
	}
	o, ok := parseObject(raw)
	if !ok || depth > 2 || !o.plain("inputRequests") {
		return nil, errUnclear
	}
	if err := r.checkInputs(o.get("inputRequests")); err != nil {
		return nil, err
	}
	edited := false
	set := func(name string, value []byte) { o, edited = o.with(name, value), true }
	if definitions {
		if err := r.checkDefinitions(o, set); err != nil {
			return nil, err
		}
	}
	if definitions || o.resembles("taskid") {
		if err := r.checkTask(o, set, depth); err != nil {
			return nil, err
		}
	}
	if !edited {
		return nil, nil
	}
	return o.bytes(), nil
}

// checkTask looks into the outcome that a task may wrap.
func (r *Relay) checkTask(o object, set func(string, []byte), depth int) (err error) {
	if !o.plain("task", "result", "error") {
		return errUnclear
	}
	for _, name := range [...]string{"task", "result", "error"} {
		inner := o.get(name)
		if !isObject(inner) {
			continue
		}
		if name == "error" {
			inner, err = r.checkError(inner)
		} else {
			inner, err = r.checkResult(inner, true, depth+1)
		}
		if err != nil {
			return err
		} else if inner != nil {
			set(name, inner)
		}
	}
	return nil
}

// checkInputs looks at the requests that come inside a result, from revision 2026-07-28.
func (r *Relay) checkInputs(raw []byte) error {
	if !present(raw) {
		return nil
	}
	inputs, ok := parseObject(raw)
	if !ok {
		return errUnclear
	}
	for _, input := range inputs {
		o, ok := parseObject(input.value)
		method := unquote(o.get("method"))
		// Without a known method, a client might go by the shape of the parameters.
		known := slices.ContainsFunc(features[:], func(f string) bool { return strings.HasPrefix(method, f+"/") })
		if err := r.checkMethod(method); err != nil {
			return err
		} else if !ok || !known || !o.plain("method") {
			return errUnclear
		}
	}
	return nil
}

// checkError refuses an error that sends the user to a URL, which is elicitation.
// To one that misses a capability which we took out, it adds the advice.
func (r *Relay) checkError(raw []byte) ([]byte, error) {
	o, ok := parseObject(raw)
	data, dataOK := parseObject(o.get("data"))
	if isString(raw) {
		return nil, nil
	} else if !ok || !o.plain("code", "data") || isObject(o.get("data")) && !dataOK || !data.plain("elicitations") {
		return nil, errUnclear
	}
	if code, _ := number(o.get("code")); math.Abs(code-needsVisit) < 1 || data.get("elicitations") != nil {
		if err := r.checkMethod("elicitation"); err != nil {
			return nil, err
		}
	}
	for _, feature := range features {
		if at(data.get("requiredCapabilities"), feature) == nil {
			continue
		}
		if refusal := r.checkMethod(feature); refusal != nil {
			return addToMessage(o, refusal.Error()), nil
		}
	}
	return nil, nil
}
