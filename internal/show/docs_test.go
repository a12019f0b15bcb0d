package show

import (
	"bytes"
	"encoding/json"
	"flag"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"belljar/report"
)

var update = flag.Bool("update", false, "write docs/rules.md again")

const schemaFile = "../../docs/report.schema.json"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestTheRuleReferenceIsCurrent(t *testing.T) {
	const file = "../../docs/rules.md"
	if *update {
		if err := os.WriteFile(file, []byte(RuleReference()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if string(must(os.ReadFile(file))) != RuleReference() {
		t.Error("docs/rules.md is out of date; run `go test ./internal/show -update`")
	}
}

func TestReportsValidate(t *testing.T) {
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	schema := must(compiler.Compile(schemaFile))
	validate := func(r *report.Report) error {
		return schema.Validate(must(jsonschema.UnmarshalJSON(bytes.NewReader(must(JSON(r))))))
	}
	bare := &report.Report{Version: 1, Verdict: report.Pass, Grade: "A", Examined: report.Static, Sandbox: report.Sandbox{State: report.NotRun}}
	for _, r := range []*report.Report{sample(t).Report, bare} {
		if err := validate(r); err != nil {
			t.Error(err)
		}
	}
	if bare.Verdict = "fine"; validate(bare) == nil {
		t.Error("an unknown verdict is valid")
	}
}

// shape is as much of a schema as says which members there are.
type shape struct {
	Ref        string           `json:"$ref"`
	Defs       map[string]shape `json:"$defs"`
	Properties map[string]shape
	Required   []string
	Items      *shape
}

func TestTheSchemaNamesEveryField(t *testing.T) {
	var root shape
	if err := json.Unmarshal(must(os.ReadFile(schemaFile)), &root); err != nil {
		t.Fatal(err)
	}
	var compare func(reflect.Type, shape)
	compare = func(typ reflect.Type, s shape) {
		if s.Ref != "" {
			s = root.Defs[strings.TrimPrefix(s.Ref, "#/$defs/")]
		}
		switch {
		case typ == reflect.TypeFor[time.Time](), typ == reflect.TypeFor[json.RawMessage]():
		case typ.Kind() == reflect.Pointer:
			compare(typ.Elem(), s)
		case typ.Kind() == reflect.Slice && s.Items == nil:
			t.Errorf("%s is not described as a list", typ)
		case typ.Kind() == reflect.Slice:
			compare(typ.Elem(), *s.Items)
		case typ.Kind() == reflect.Struct:
			var names []string
			for _, field := range reflect.VisibleFields(typ) {
				if field.Anonymous {
					continue
				}
				name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
				if names = append(names, name); slices.Contains(s.Required, name) == strings.Contains(options, "omit") {
					t.Errorf("%s.%s should be required if, and only if, it is always written", typ, name)
				}
				compare(field.Type, s.Properties[name])
			}
			if described := slices.Sorted(maps.Keys(s.Properties)); !slices.Equal(slices.Sorted(slices.Values(names)), described) {
				t.Errorf("%s has %v, but the schema has %v", typ, names, described)
			}
		}
	}
	compare(reflect.TypeFor[report.Report](), root)
}
