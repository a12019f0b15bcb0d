package synth

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"pgregory.net/rapid"
)

type reporter interface {
	Helper()
	Errorf(string, ...any)
	Fatal(...any)
}

func validate(t reporter, schema, args []byte) {
	t.Helper()
	document, _ := jsonschema.UnmarshalJSON(bytes.NewReader(schema))
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	if err := compiler.AddResource("urn:schema", document); err != nil {
		t.Fatal(err)
	}
	compiled, err := compiler.Compile("urn:schema")
	if err != nil {
		t.Fatal(err)
	}
	instance, _ := jsonschema.UnmarshalJSON(bytes.NewReader(args))
	if err := compiled.Validate(instance); err != nil {
		t.Errorf("schema %s\narguments %s\n%v", schema, args, err)
	}
}

func TestAwkwardSchemas(t *testing.T) {
	const draft7 = `'$schema':'http://json-schema.org/draft-07/schema#',`
	for _, schema := range []string{
		`{'required':['e'],'properties':{'e':{'$ref':'#/$defs/e'}},'$defs':{'e':{'oneOf':[{'type':'object','required':['l','r'],'properties':{'l':{'$ref':'#/$defs/e'},'r':{'$ref':'#/$defs/e'}}},NUM]}}}`,
		`{'required':['kids','url'],'properties':{'url':STR,'next':{'$ref':'#'},'kids':{'type':'array','items':{'$ref':'#'}}}}`,
		`{'required':['a','b'],'properties':{'a':{'$ref':'#/$defs/x~1y'},'b':{'$ref':'#n'}},'$defs':{'x/y':{'const':1},'z':{'$anchor':'n','const':2}}}`,
		`{'allOf':[{'properties':{'a':{'minimum':5,'multipleOf':2}}},{'required':['a'],'properties':{'a':{'type':'integer','multipleOf':3}}}]}`,
		`{'properties':{'path':STR,'url':STR},'oneOf':[{'required':['path']},{'required':['url']}]}`,
		`{'properties':{'path':STR,'url':STR},'maxProperties':1}`,
		`{'required':['k'],'properties':{'k':{'enum':['a']},'n':NUM},'if':{'properties':{'k':{'const':'a'}}},'then':{'required':['n']}}`,
		`{'required':['a'],'dependentRequired':{'a':['b'],'b':['a']},'dependentSchemas':{'b':{'required':['c']}}}`,
		`{'minProperties':3,'propertyNames':{'pattern':'^[A-Z]{3}$'},'additionalProperties':{'type':'boolean'}}`,
		`{'minProperties':2,'patternProperties':{'^x-':NUM},'additionalProperties':false}`,
		`{'required':['a'],'properties':{'a':{'type':'array','minItems':3,'items':{'type':['string','integer']},'contains':{'const':5}}}}`,
		`{'required':['url'],'properties':{'url':{'type':'array','minItems':3,'uniqueItems':true,'items':{'format':'date'}},'link':STR}}`,
		`{'required':['a','b'],'properties':{'a':{'type':'null'},'b':{'type':'string','not':{'const':'sample'}}}}`,
		`{` + draft7 + `'required':['a'],'properties':{'a':{'items':[NUM,{'type':'boolean'}],'additionalItems':STR,'minItems':3}}}`,
		strings.Repeat(`{'type':'object','required':['a'],'properties':{'a':{'type':'array','minItems':1,'items':`, 8) + `{'format':'uri'}` + strings.Repeat(`}}}`, 8),
	} {
		for _, c := range Calls("t", "", []byte(quotes(schema)), world("")) {
			validate(t, []byte(quotes(schema)), c.Arguments)
		}
	}
}

type node = map[string]any

// schemaDrawer draws schemas that some value satisfies.
type schemaDrawer struct {
	*rapid.T
	definitions node
}

func (d schemaDrawer) upTo(n int) int { return rapid.IntRange(0, n).Draw(d.T, "n") }

func pick[T any](d schemaDrawer, from ...T) T { return rapid.SampledFrom(from).Draw(d.T, "pick") }

// scalar draws a schema with at least three values.
func (d schemaDrawer) scalar() node {
	low := d.upTo(200) - 100
	switch d.upTo(6) {
	case 0:
		least := d.upTo(40)
		return node{"type": "string", "minLength": least, "maxLength": least + 1 + d.upTo(9)}
	case 1:
		return node{"type": "string", "format": pick(d, "date", "date-time", "time", "email", "uuid", "uri", "ipv4", "ipv6", "hostname", "duration")}
	case 2:
		return node{"type": "string", "pattern": pick(d, `^[A-Z]{2}-\d{3}$`, `^(ab|c)+x?$`, `^#[0-9a-f]{6}$`, `^\w+\.png$`, `\d`, `^[^a-z]+$`, `^https://`)}
	case 3:
		step := 1 + d.upTo(6)
		return node{"type": "integer", "exclusiveMinimum": low, "maximum": low + 3*step + d.upTo(1<<53), "multipleOf": step}
	case 4:
		return node{"type": "number", "exclusiveMinimum": float64(low) / 8, "exclusiveMaximum": float64(low+1+d.upTo(9)) / 8}
	case 5:
		return node{"enum": []any{"a", low, true, node{"k": 1}}}
	}
	return node{"type": []any{"null", pick(d, "string", "number", "integer")}, "default": pick[any](d, nil, "x", 2.5, false)}
}

func (d schemaDrawer) object(depth int) node {
	properties, required := node{}, []string{}
	for range d.upTo(4) {
		name := pick(d, "a", "b", "url", "path", "output_file", "host", "duration", "query", "email", "timeout")
		if properties[name] == nil && d.upTo(2) > 0 {
			required = append(required, name)
		}
		properties[name] = d.schema(depth - 1)
	}
	return node{"type": "object", "properties": properties, "required": required, "minProperties": d.upTo(len(properties)), "additionalProperties": d.upTo(1) == 0}
}

func (d schemaDrawer) schema(depth int) node {
	if depth == 0 {
		return d.scalar()
	}
	switch d.upTo(8) {
	case 0:
		return d.object(depth)
	case 1:
		return node{"type": "array", "items": d.schema(depth - 1), "minItems": d.upTo(2), "maxItems": 2 + d.upTo(2)}
	case 2:
		return node{"type": "array", "items": d.scalar(), "minItems": d.upTo(3), "uniqueItems": true}
	case 3:
		return node{"type": "array", "prefixItems": []any{d.schema(depth - 1), d.scalar()}, "items": false, "minItems": 2}
	case 4:
		return node{"anyOf": []any{pick[any](d, false, node{"type": "null"}, d.scalar()), d.schema(depth - 1)}}
	case 5:
		return node{"oneOf": []any{d.object(depth), node{"type": "string"}}}
	case 6:
		inner := d.schema(depth - 1)
		name := fmt.Sprint("d", len(d.definitions))
		d.definitions[name] = inner
		return node{"allOf": []any{node{"$ref": "#/$defs/" + name}, true}}
	}
	return d.scalar()
}

func TestArgumentsFitTheirSchema(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		d := schemaDrawer{t, node{}}
		root := d.object(5)
		root["$defs"] = d.definitions
		schema, _ := json.Marshal(root)
		name := pick(d, "get", "write_file", "move_file", "list_directory")
		calls := Calls(name, "", schema, world(""))
		for _, c := range calls {
			validate(t, schema, c.Arguments)
			if bytes.Contains(c.Arguments, []byte(sentinel)) != c.Sentinel {
				t.Errorf("%s has Sentinel %v", c.Arguments, c.Sentinel)
			}
		}
		if diff := cmp.Diff(calls, Calls(name, "", schema, world(""))); diff != "" {
			t.Error(diff)
		}
	})
}

func fromPattern(pattern string, minLength int) string {
	schema, _ := json.Marshal(node{"required": []string{"a"}, "properties": node{"a": node{"type": "string", "pattern": pattern, "minLength": minLength}}})
	var args struct{ A string }
	_ = json.Unmarshal(Calls("t", "", schema, World{})[0].Arguments, &args)
	return args.A
}

func (d schemaDrawer) pattern(depth int) string {
	var out strings.Builder
	for range 1 + d.upTo(3) {
		if depth > 0 && d.upTo(3) == 0 {
			out.WriteString("(" + d.pattern(depth-1) + "|" + d.pattern(depth-1) + ")")
		} else {
			out.WriteString(pick(d, "x", `\.`, `\d`, `\W`, `\s`, ".", "[A-F]", `[^\w]`, `[\]-]`, `\p{Greek}`, "é"))
		}
		out.WriteString(pick(d, "", "", "*", "+", "?", "{2}", "{1,3}", "+?"))
	}
	return out.String()
}

func TestStringsMatchTheirPattern(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		d := schemaDrawer{T: t}
		pattern, least := "^"+d.pattern(2)+"z*$", d.upTo(20)
		if got := fromPattern(pattern, least); !regexp.MustCompile(pattern).MatchString(got) || len([]rune(got)) < least {
			t.Fatalf("%q does not match %s", got, pattern)
		}
	})
}

func TestECMAScriptPatterns(t *testing.T) {
	for pattern, conditions := range map[string][]string{
		`^(?=.*[a-z])(?=.*[A-Z])(?=.*\d)(?=.*[!@#])[\w!@#]{8,}$`: {`[a-z]`, `[A-Z]`, `\d`, `[!@#]`, `^[\w!@#]{8,}$`},
		`^(?!sample)(?!a)[a-z]+$`:                                {`^[b-z]`},
		`^(?=.{12,20}$)[a-z]+$`:                                  {`^[a-z]{12,20}$`},
		`^(?<year>\d{4})(?<!x)-\1$`:                              {`^1111-1111$`},
		`^\u00e9\u{1F600}\/[^][\b]\cJ$`:                          {`^é😀/.\x08\n$`},
		`^\p{Script=Greek}[[\w-.]\_$`:                            {`^\p{Greek}._$`},
	} {
		got := fromPattern(pattern, 0)
		for _, condition := range conditions {
			if !regexp.MustCompile(condition).MatchString(got) {
				t.Errorf("%q does not match %s", got, pattern)
			}
		}
	}
}
