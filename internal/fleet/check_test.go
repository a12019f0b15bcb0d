package fleet

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"belljar/internal/api"
)

func TestWhatIsPastALimitIsRefused(t *testing.T) {
	names := func(n int) (list []string) {
		for i := range n {
			list = append(list, fmt.Sprint("a", i))
		}
		return list
	}
	for what, test := range map[string]struct {
		most  int
		check func(n int) error
	}{
		"a lease": {24 * 3600, func(n int) error { return checkLease(api.Seconds(n)) }},
		"a label": {256, func(n int) error { return checkLabels(map[string]string{"a": strings.Repeat("x", n)}) }},
		"labels": {64, func(n int) error {
			var r record
			r.Labels = map[string]string{}
			for _, name := range names(n) {
				r.Labels[name] = ""
			}
			return checkSize(r)
		}},
		"variables": {256 << 10, func(n int) error {
			var r record
			r.Env = map[string]string{"A": strings.Repeat("x", n-1)}
			return checkSize(r)
		}},
		"volumes": {16, func(n int) error {
			var volumes []api.Attachment
			for _, name := range names(n) {
				volumes = append(volumes, api.Attachment{Name: name})
			}
			return checkAttachments(volumes)
		}},
		"rules": {256, func(n int) error { _, err := parseRules(slices.Repeat([]string{"a.test"}, n), nil); return err }},
		"credentials": {128, func(n int) error {
			var asked []api.Credential
			for _, name := range names(n) {
				asked = append(asked, api.Credential{Name: name, Value: "value", Hosts: []string{"a.test"}})
			}
			_, _, err := new(Fleet).bind(record{}, asked, new(secretValues))
			return err
		}},
		"a credential": {16 << 10, func(n int) error {
			return checkCredentials([]api.Credential{{Name: "A", Value: strings.Repeat("x", n), Hosts: []string{"a.test"}}})
		}},
	} {
		if at, past := test.check(test.most), test.check(test.most+1); at != nil || api.CodeOf(past) != api.Invalid {
			t.Errorf("%s: at the limit %v, and past it %v", what, at, past)
		}
	}
	if err := new(Fleet).checkPool(api.Pool{Warm: 1001}); !strings.Contains(fmt.Sprint(err), "to 1000") {
		t.Errorf("a large pool gave %v", err)
	}
}

func TestWhatIsRememberedOfOtherSandboxesIsBounded(t *testing.T) {
	var ended endings
	p := peer{sightings: map[string]sighting{}}
	for i := range maxSightings + 1 {
		ended.add(fmt.Sprint(i), ending{})
		p.sight(fmt.Sprint(i), sighting{})
	}
	if len(ended.byID) != maxEndings || len(p.sightings) != maxSightings {
		t.Errorf("%d endings and %d sightings", len(ended.byID), len(p.sightings))
	}
}
