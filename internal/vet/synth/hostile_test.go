package synth

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

func checkBounded(t *testing.T, calls []Call) {
	t.Helper()
	for _, c := range calls {
		// An escape makes a character up to six times as long.
		if !bytes.HasPrefix(c.Arguments, []byte("{")) || !json.Valid(c.Arguments) || len(c.Arguments) > 6*maxArguments {
			t.Errorf("got %d bytes: %.100s", len(c.Arguments), c.Arguments)
		}
	}
}

// repeated joins n copies of a piece, in which @ stands for the copy's number and + for the next.
func repeated(n int, piece string) string {
	var pieces []string
	for i := range n {
		pieces = append(pieces, strings.NewReplacer("@", fmt.Sprint(i), "+", fmt.Sprint(i+1)).Replace(piece))
	}
	return strings.Join(pieces, ",")
}

func TestHostileSchemas(t *testing.T) {
	in := func(schema string) string { return `{'required':['a'],'properties':{'a':` + schema + `}}` }
	bomb := func(level string) string {
		return `{'$ref':'#/$defs/0','$defs':{` + repeated(60, `'@':`+strings.ReplaceAll(level, "NEXT", `{'$ref':'#/$defs/+'}`)) + `,'60':false}}`
	}
	for name, schema := range map[string]string{
		"nothing":        ``,
		"not JSON":       `{'type':`,
		"false":          `false`,
		"not an object":  `{'type':'array'}`,
		"nonsense":       `{'type':[{}],'properties':[],'required':['a',1],'allOf':{},'enum':3,'$ref':'#/%','not':[],'minProperties':-1}`,
		"many items":     in(strings.Repeat(`{'type':'array','minItems':1e9,'items':`, 9) + `STR` + strings.Repeat(`}`, 9)),
		"unique items":   in(`{'minItems':1e9,'uniqueItems':true,'items':{'minItems':99,'uniqueItems':true,'items':{'pattern':'^[ab]{9}$'}}}`),
		"many members":   `{'minProperties':1e9,'additionalProperties':{'minProperties':1e9}}`,
		"a long string":  in(`{'type':'string','minLength':1e18,'pattern':'^(a*)*(|b)+$'}`),
		"a big constant": in(`{'minItems':99,'items':{'const':'` + strings.Repeat("x", 1<<20) + `'}}`),
		"huge numbers":   in(`{'minimum':1e308,'maximum':1e999999999,'multipleOf':1e-320,'default':1e999999999}`),
		"many steps":     in(`{'allOf':[` + repeated(60, `{'multipleOf':1.@234567890123456789012345678901234567+1e-300}`) + `]}`),
		"a huge pattern": in(`{'pattern':'` + strings.Repeat("(a{1000})", 300) + `'}`),
		"many patterns":  in(`{'anyOf':[` + repeated(999, `{'pattern':'^\\p{L}{999}@$','maxLength':1}`) + `]}`),
		"a loop":         `{'$ref':'#','allOf':[{'$ref':'#'}],'anyOf':[{'$ref':'#'},{'$ref':'#'}],'not':{'$ref':'#'}}`,
		"a wide loop":    `{'required':[` + repeated(900, `'url@'`) + `],'properties':{` + repeated(900, `'url@':{'$ref':'#'}`) + `}}`,
		"object bomb":    bomb(`{'required':['a','b'],'properties':{'a':NEXT,'b':NEXT,'url':NEXT}}`),
		"choice bomb":    bomb(`{'oneOf':[NEXT,NEXT,NEXT]}`),
		"allOf bomb":     bomb(`{'allOf':[NEXT,NEXT],'anyOf':[NEXT,NEXT]}`),
		"array bomb":     `{'properties':{'a':{'$ref':'#/$defs/x'}},'$defs':{'x':{'type':'array','items':{'allOf':[` + repeated(60, `{'items':{'$ref':'#/$defs/x'}}`) + `]}}}}`,
		"a big enum":     in(`{'minItems':99,'uniqueItems':true,'items':{'enum':[` + repeated(5000, `@.5`) + `],'description':'` + strings.Repeat("e.g. ", 200) + `'}}`),
		"deep":           strings.Repeat(`{'required':['a'],'properties':{'a':`, 4000) + `{}` + strings.Repeat(`}}`, 4000),
	} {
		t.Run(name, func(t *testing.T) { checkBounded(t, Calls("t", "", []byte(quotes(schema)), world(""))) })
	}
}

func TestHostileReadmes(t *testing.T) {
	for _, piece := range []string{"a_b", "a_b(", "a_b {", "a_b {q:[", `a_b {"`} {
		checkBounded(t, Calls("a_b", "", object(`'q':STR`), world(strings.Repeat(piece, 1<<18))))
	}
}

func TestLiteralsReadJSON(t *testing.T) {
	var values func(depth int) *rapid.Generator[any]
	values = func(depth int) *rapid.Generator[any] {
		text := rapid.StringOfN(rapid.RuneFrom([]rune("a'`\"\\/#:,{\né")), 0, 6, -1)
		scalars := rapid.OneOf(text.AsAny(), rapid.SampledFrom([]any{true, false, json.Number("-1.5e3")}))
		if depth == 0 {
			return scalars
		}
		return rapid.OneOf(scalars, rapid.SliceOfN(values(depth-1), 1, 3).AsAny(), rapid.MapOfN(text, values(depth-1), 1, 3).AsAny())
	}
	rapid.Check(t, func(t *rapid.T) {
		want := values(3).Draw(t, "value")
		text, _ := json.MarshalIndent(want, "", " ")
		if diff := cmp.Diff(want, parseLiteral(string(text)+"\nand so on")); diff != "" {
			t.Fatal(diff)
		}
	})
}

func FuzzSchema(f *testing.F) {
	f.Add("get", string(object(`'url?':STR,'a':{'type':'array','minItems':2,'uniqueItems':true,'items':{'oneOf':[{'$ref':'#'},{'minimum':1,'multipleOf':0.5}]}}`)))
	f.Add("move_file", string(object(`'path':{'description':'e.g. x','default':'a@b.test'},'o':{'minProperties':2,'patternProperties':{'^a':{'enum':[1,[2]]}}}`)))
	f.Fuzz(func(t *testing.T, name, schema string) {
		calls := Calls(name, name, []byte(schema), world(""))
		checkBounded(t, calls)
		if diff := cmp.Diff(calls, Calls(name, name, []byte(schema), world(""))); diff != "" {
			t.Error(diff)
		}
	})
}

func FuzzPattern(f *testing.F) {
	f.Add(`^(?=.*\d)(?!a)(?<n>[^\]a-c]{2,}|\u{41})\1\k<n>\p{L}$`, 5)
	f.Fuzz(func(t *testing.T, pattern string, minLength int) {
		if got := fromPattern(pattern, minLength); len(got) > maxArguments {
			t.Errorf("got %d bytes", len(got))
		}
	})
}

func FuzzProse(f *testing.F) {
	f.Add("# a_b\n{args: {q: 'x\\'y', /* c */ n: [1, True]}} a_b(q=`z`) e.g. “w”, like http://u@[::1]:2/ URLPath")
	f.Fuzz(checkProse)
}

func checkProse(t *testing.T, text string) {
	schema, _ := json.Marshal(node{"required": []string{"q", text}, "properties": node{"q": node{"description": text}, "n": node{"default": text}}})
	checkBounded(t, Calls("a_b", text, schema, world(text)))
	hostsIn(text)
	translate(text)
}

func TestAnyProseGivesBoundedArguments(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"a_b", "(q=", "{q: ", "'", `"`, "`", "\\", "[", "]", "}", ")", ", ", "/*", "e.g. ", "http://", "u@", "[::1]", "\n# ", "True", "1e999", "“"})
	rapid.Check(t, func(r *rapid.T) { checkProse(t, strings.Join(rapid.SliceOfN(pieces, 0, 60).Draw(r, "pieces"), "")) })
}
