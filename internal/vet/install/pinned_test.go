package install

import (
	"errors"
	"strings"
	"testing"

	"belljar/report"
)

func TestALockOffersOnlyItsVersions(t *testing.T) {
	lock := NewLock([]report.Dependency{{Name: "Typing_Extensions", Version: "4.0"}}, false)
	if !lock.offers("typing-extensions", "4.0") || lock.offers("typing.extensions", "4.1") {
		t.Error("a name in another spelling escapes the lock")
	}
	if !lock.offers("setuptools", "80") || !(*Lock)(nil).offers("typing-extensions", "4.1") {
		t.Error("what no lock names is not offered")
	}
}

func TestALockChecksWhatWasInstalled(t *testing.T) {
	a, b := report.Dependency{Name: "a", Version: "1", Integrity: "x"}, report.Dependency{Name: "b", Version: "1", Integrity: "y"}
	for _, c := range []struct {
		got   []report.Dependency
		spare bool
		want  string
	}{
		{[]report.Dependency{b, a}, false, ""},
		{[]report.Dependency{a}, false, "b@1 would not be installed"},
		{[]report.Dependency{a}, true, ""},
		{[]report.Dependency{a, {Name: "b", Version: "2"}}, true, "b@2 is not in it"},
		{[]report.Dependency{a, {Name: "b", Version: "1", Integrity: "z"}}, true, "b@1 has another digest"},
	} {
		err := NewLock([]report.Dependency{a, b}, c.spare).check(c.got)
		if errors.Is(err, ErrLock) != (c.want != "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%v gave %v, want %q", c.got, err, c.want)
		}
	}
}
