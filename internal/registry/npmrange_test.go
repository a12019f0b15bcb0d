package registry

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// askSemver lists, for each range, the versions that npm finds in it.
const askSemver = `const { Range } = require("module").createRequire(process.argv[1] + "/")("semver");
const [versions, specs] = JSON.parse(require("fs").readFileSync(0));
console.log(JSON.stringify(specs.map((spec) => new Range(spec, true)).map((range) => versions.filter((v) => range.test(v)))));`

func TestPlainRangesMeanWhatTheyDoToNPM(t *testing.T) {
	_, npmFolder := hostEngines(t)
	versions := strings.Fields(`0.0.0-0 0.0.0-rc.2 0.0.0 0.0.1-rc.2 0.0.1 0.0.2 0.1.0 0.1.1 0.2.0 1.0.0-0 1.0.0-RC.3 1.0.0-rc.1 1.0.0-rc.2
		1.0.0-rc.10 1.0.0 1.0.1 1.1.0-rc.1 1.1.0 1.1.1 1.2.0 2.0.0-0 2.0.0-rc.1 2.0.0-rc.2 2.0.0 2.0.1 2.1.0 3.0.0`)
	bounds := strings.Fields(`0 1 2 0.0 0.1 1.0 1.1 0.0.0 0.0.1 0.1.0 1.0.0 1.0.1 1.1.0 2.0.0 1.x 0.x 1.x.x 0.0.x 1.1.* 1.X * x 1.x.1 01.0.0
		1.0.0-rc.1 1.0.0-rc.2 1.1.0-rc.1 2.0.0-rc.1 2.0.0-0 0.0.0-0 0.0.1-rc.1 1.0.0+b 1.x-rc`)
	r := rand.New(rand.NewPCG(*graphSeed, 0))
	oneOf := func(list ...string) string { return list[r.IntN(len(list))] }
	part := func() string {
		one := oneOf("", "=", "^", "~", ">", ">=", "<", "<=", ">= ", "~>", "v", "^v", "~ ", "= v") + oneOf(bounds...)
		two := oneOf(">", ">=", ">= ") + oneOf(bounds...) + oneOf(" <", " <=", " < ", "<") + oneOf(bounds...)
		return oneOf(one, one, two, two, oneOf(bounds...)+" - "+oneOf(bounds...))
	}
	specs := []string{"^1.2.3", "~1.2", "1.x", ">= 2.1.2 < 3", "1 - 3", "^3.25 || ^4.0", "^18 || ^19.0.0-rc", ">=1.0.0-beta.1 <2", "2.0.0 || >= 0.1 < 1"}
	for _, spec := range specs {
		if !isPlainRange(spec) {
			t.Errorf("%q is common, and must be plain", spec)
		}
	}
	for len(specs) < 30**graphs {
		spec := oneOf(part(), part()+" || "+part(), part()+"||"+part()+" || "+part())
		if _, err := parseRange(spec); err == nil && isPlainRange(spec) {
			specs = append(specs, spec)
		}
	}
	node := exec.CommandContext(t.Context(), "node", "-e", askSemver, npmFolder)
	node.Stdin = bytes.NewReader(must(json.Marshal([]any{versions, specs})))
	var theirs [][]string
	if err := json.Unmarshal(must(node.Output()), &theirs); err != nil {
		t.Fatal(err)
	}
	for i, spec := range specs {
		want := must(parseRange(spec))
		for _, version := range versions {
			if ours := want.match(version); ours != slices.Contains(theirs[i], version) {
				t.Errorf("%q has %s: we say %t, and npm the opposite", spec, version, ours)
			}
		}
	}
}
