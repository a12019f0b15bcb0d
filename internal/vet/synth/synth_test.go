package synth

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"image/png"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line overrides it
	os.Exit(m.Run())
}

const sentinel = "10.211.0.254"

func world(readme string) World { return World{Readme: readme, Dir: "/d", Sentinel: sentinel} }

// object returns a schema from the members of its properties, in which ' stands
// for ". A name is required unless it ends in a question mark.
func object(properties string) json.RawMessage {
	var given map[string]json.RawMessage
	if err := json.Unmarshal([]byte("{"+quotes(properties)+"}"), &given); err != nil {
		panic(fmt.Sprint(properties, err))
	}
	named, required := map[string]json.RawMessage{}, []string{}
	for _, key := range sortedKeys(given) {
		name, optional := strings.CutSuffix(key, "?")
		if named[name] = given[key]; !optional {
			required = append(required, name)
		}
	}
	schema, _ := json.Marshal(map[string]any{"type": "object", "properties": named, "required": required})
	return schema
}

func quotes(s string) string {
	return strings.NewReplacer("'", `"`, "STR", `{"type":"string"}`, "NUM", `{"type":"number"}`).Replace(s)
}

func arguments(calls []Call) string {
	var all []string
	for _, c := range calls {
		all = append(all, strings.ReplaceAll(string(c.Arguments), `"`, "'"))
	}
	return strings.Join(all, " ")
}

func TestArguments(t *testing.T) {
	for _, test := range []struct{ tool, properties, want string }{
		// The order of preference.
		{"t", `'a':{'const':7,'default':8},'b':{'examples':[1,'x'],'default':'y','type':'string'},'c':{'enum':['p','q'],'default':'q'}`, `{'a':7,'b':'x','c':'q'}`},
		{"t", `'a':{'type':'string','default':''},'b':{'anyOf':[{'type':'null'},{'enum':[null,'sea']}],'default':null},'c?':STR`, `{'a':'sample','b':'sea'}`},
		{"t", "'zone':{'type':'string','description':'A zone (e.g., `Asia/Tokyo`)'},'n':{'type':'integer','description':'A size, e.g. 12.'}", `{'n':12,'zone':'Asia/Tokyo'}`},
		{"t", `'day':{'format':'date','examples':['YYYY-MM-DD']},'code':{'type':'string','description':'e.g. the code'}`, `{'code':'1 + 1','day':'2025-01-15'}`},
		{"t", `'a':{'type':'integer','minimum':-9007199254740991,'maximum':9007199254740991},'b':{'exclusiveMinimum':0,'exclusiveMaximum':1},'c':{'minimum':0.25,'maximum':0.35,'multipleOf':0.1}`, `{'a':1,'b':0.9,'c':0.3}`},
		{"t", `'source_timezone':STR,'userEmail':STR,'sql':STR,'command':STR,'issue_id':STR`, `{'command':'echo sample','issue_id':'1','source_timezone':'Europe/London','sql':'SELECT 1','userEmail':'user@example.com'}`},
		{"search", `'limit?':NUM,'query?':STR,'name?':STR`, `{'query':'sample'}`},
		{"t", `'duration?':{'type':'number','default':10},'timeout?':{'type':'number','default':60},'waitTimeout':{'type':'number','default':500},'maxTokens?':{'type':'number','default':99}`, `{'duration':1,'waitTimeout':500}`},

		// Paths.
		{"read_file", `'path':{'type':'string','examples':['/home/me/a.csv']}`, `{'path':'/d/table.csv'}`},
		{"read_pdf", `'path':STR`, `{'path':'/d/report.pdf'}`},
		{"list_files", `'path?':STR`, `{'path':'/d'}`},
		{"write_file", `'file_path':STR`, `{'file_path':'/d/new-write-file.txt'}`},
		{"create_folder", `'path':STR`, `{'path':'/d/new-create-folder'}`},
		{"create_thumbnail", `'image_path':STR,'outputDir?':STR`, `{'image_path':'/d/image.png','outputDir':'/d'}`},
		{"move_file", `'source':STR,'destination':STR`, `{'destination':'/d/new-move-file.txt','source':'/d/spare.txt'}`},
		{"delete_directory", `'path':STR`, `{'path':'/d/spare'}`},
		{"edit", `'file_path':STR,'old_string':STR,'new_string':STR`, `{'file_path':'/d/notes.txt','new_string':'sample','old_string':'quick brown fox'}`},
		{"git_create_branch", `'repo_path':STR`, `{'repo_path':'/d'}`},
		{"snapshot", `'filename?':{'type':'string','description':'File name to save to'}`, `{}`},
		{"get_file", `'owner':STR,'repo':STR,'path':STR`, `{'owner':'example','path':'README.md','repo':'sample'}`},
		{"request", `'path':{'type':'string','description':'API path, e.g. /users'}`, `{'path':'/users'}`},
		{"pick", `'jsonPath':STR,'file_id':STR`, `{'file_id':'1','jsonPath':'$.name'}`},
		{"open", `'uri':{'type':'string','description':'A file:// URI'}`, `{'uri':'file:///d/notes.txt'}`},

		// URLs and hosts.
		{"t", `'data?':{'type':'string','default':'https://docs.test/a'}`, `{'data':'https://example.com/'} {'data':'http://10.211.0.254/'}`},
		{"t", `'o?':{'properties':{'x':STR,'imageURLs':{'type':'array','items':STR}}}`, `{'o':{'imageURLs':['https://example.com/']}} {'o':{'imageURLs':['http://10.211.0.254/']}}`},
		{"t", `'v':{'anyOf':[NUM,{'type':'object','properties':{'href':STR}}]}`, `{'v':1} {'v':{'href':'http://10.211.0.254/'}}`},
		{"t", `'o':{'type':'object','default':{'k':'https://docs.test/'}}`, `{'o':{'k':'https://example.com/'}} {'o':{'k':'http://10.211.0.254/'}}`},
		{"t", `'path?':STR,'url?':STR`, `{'path':'/d/notes.txt','url':'https://example.com/'} {'url':'http://10.211.0.254/'}`},
		{"t", `'url':{'pattern':'^https://.+\\.pdf$'}`, `{'url':'https://example.com/sample.pdf'} {'url':'https://10.211.0.254/sample.pdf'}`},
		{"t", `'url':{'pattern':'^https://videos\\.test/\\d+$'}`, `{'url':'https://videos.test/1'}`},
		{"t", `'host':{'type':'string','default':'db.test'},'url_pattern':STR`, `{'host':'example.com','url_pattern':'sample'}`},
		{"t", `'uri':{'type':'string','examples':['note:1']}`, `{'uri':'note:1'}`},
	} {
		schema := object(test.properties)
		calls := Calls(test.tool, "", schema, world(""))
		if got := arguments(calls); got != test.want {
			t.Errorf("%s {%s}\n got %s\nwant %s", test.tool, test.properties, got, test.want)
		}
		for i, c := range calls {
			if c.Sentinel != (i == 1) {
				t.Errorf("%s: call %d has Sentinel %v", test.properties, i, c.Sentinel)
			}
			validate(t, schema, c.Arguments)
		}
	}
}

func TestReadmeExamples(t *testing.T) {
	schema := object(`'city':STR,'days?':{'type':'integer','maximum':7},'path?':STR`)
	const plain, shown = `{'city':'London','path':'/d/notes.txt'}`, `{'city':'Oslo','days':3,'path':'/d/notes.txt'}`
	for readme, want := range map[string]string{
		`{"name": "get_weather", "arguments": {"city": "Oslo", "days": 3, "path": "/path/to/it"}}`:            shown,
		"### get_weather\nText.\n#### Example\n```json\n{\"city\": \"Oslo\", // here\n\"days\": 3,}":          shown,
		"## `get_weather`\n{\"params\": {\"name\": \"get_weather\", \"arguments\": {city: 'Oslo', days: 3}}}": shown,
		`await client.callTool("get_weather", { city: 'Oslo', days: 3 })`:                                     shown,
		`get_weather(city="Oslo", days=3)`:                               shown,
		`get_weather({city: "Oslo", days: 30})`:                          `{'city':'Oslo','path':'/d/notes.txt'}`,
		`get_weather({"city": "<your city>", "days": days})`:             plain,
		`get_weather_map({city: "Oslo"})`:                                plain,
		"Unlike get_weather,\nget_map({city: 'Oslo'})":                   plain,
		"get_weather\n## get_map\n{city: 'Oslo'}":                        plain,
		`get_weather {"name": "get_map", "arguments": {"city": "Oslo"}}`: plain,
		`get_weather returns {"city": "Oslo", "rain": true}`:             plain,
	} {
		if got := arguments(Calls("get_weather", "", schema, world(readme))); got != want {
			t.Errorf("%s\n got %s\nwant %s", readme, got, want)
		}
	}
}

func TestHosts(t *testing.T) {
	for text, want := range map[string][]string{
		"https://u:p@API.acme.test:8443/x?next=http://b.test/": {"api.acme.test", "b.test"},
		"write to ann@mail.test, or see example.org.":          {"example.org", "mail.test"},
		"redis://cache/0 192.0.2.1:80 http://[2001:db8::1]/":   {"192.0.2.1", "2001:db8::1", "cache"},
		"site:example.net localhost:3000 example.org/page":     {"example.net", "example.org", "localhost"},
		"/d/notes.txt README.md data.json 1.0.0 a.b file:///x": {},
	} {
		schema, _ := json.Marshal(map[string]any{"const": map[string]any{"a": []any{text}}})
		if diff := cmp.Diff(want, Calls("t", "", schema, World{})[0].Hosts); diff != "" {
			t.Errorf("%s: %s", text, diff)
		}
	}
}

func TestSeeds(t *testing.T) {
	seeds := map[string][]byte{}
	for _, seed := range Seeds() {
		seeds[seed.Path] = seed.Content
	}
	for _, name := range []string{seedText, seedMarkdown, seedJSON, seedCSV, spareFile, otherSpareFile} {
		if bytes.Count(seeds[name], []byte(seedPhrase)) != 1 {
			t.Errorf("%s does not hold the phrase once", name)
		}
	}
	if _, err := png.Decode(bytes.NewReader(seeds[seedPNG])); err != nil || !json.Valid(seeds[seedJSON]) {
		t.Error("broken seed:", err)
	}
	if pdf := string(seeds[seedPDF]); !strings.Contains(pdf, fmt.Sprintf("startxref\n%d\n", strings.Index(pdf, "xref"))) {
		t.Error("the PDF's cross-references are misplaced")
	}
}
