package definitions

import (
	"flag"
	"fmt"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"belljar/internal/vet/audit/lang/golang"
	"belljar/internal/vet/audit/lang/javascript"
	"belljar/internal/vet/audit/lang/python"
	"belljar/internal/vet/audit/lang/tokens"
)

func TestMain(m *testing.M) {
	// A fixed seed keeps a run repeatable. -rapid.seed on the command line still wins.
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

func find(name, src string) []Definition {
	parse := tokens.Parse
	switch path.Ext(name) {
	case ".py":
		parse = python.Parse
	case ".js", ".ts":
		parse = javascript.Parse
	case ".go":
		parse = golang.Parse
	}
	return Find(parse(name, []byte(src)).Root)
}

func summary(d Definition) string {
	s := fmt.Sprintf("%d %s %s: %s", d.Line, d.Kind, d.Name, d.Description)
	if len(d.Parameters) > 0 {
		s += " [" + strings.Join(d.Parameters, "|") + "]"
	}
	if d.ReadOnly != nil {
		s += fmt.Sprint(" readonly=", *d.ReadOnly)
	}
	if d.Destructive != nil {
		s += fmt.Sprint(" destructive=", *d.Destructive)
	}
	return s
}

var servers = []struct {
	name, src string
	want      []string
}{
	{"decorators.py", `app = FastMCP("a", instructions="Be " + "brief.")
@app.tool()
def add(a: Annotated[int, Field(description="First")], b: Annotated[int, "Second"], c=Field(description="Third")):
    """Adds.

    Twice."""
@app.tool(name="exec", description=f"Runs {x}.", annotations=ToolAnnotations(destructiveHint=True))
def run(): "Unused."
class Query(BaseModel):
    text: str = Field(description="Words")
@app.tool
@logged
def search(query: Query): pass
@app.resource("notes://{id}")
def note(id): "A note."
@app.prompt("ask")
def p(): "Asks."
def late(): "Added."
app.add_tool(late, annotations={"readOnlyHint": True})`, []string{
		"1 instructions : Be brief.", "2 tool add: Adds.\n\nTwice. [First|Second|Third]", "7 tool exec: Runs …. destructive=true",
		"11 tool search:  [Words]", "14 resource note: A note.", "16 prompt ask: Asks.", "19 tool late: Added. readonly=true",
	}},
	{"constructors.py", `class Names(str, Enum):
    LOG = "git_log"
text = textwrap.dedent("""
    Shows
    it.""").strip()
text += " More."
tools = [types.Tool(name=Names.LOG.value, description=text, inputSchema={"properties": {"description": {"description": "Text"}}})]`,
		[]string{"7 tool git_log: Shows\nit. More. [Text]"}},
	{"sdk.ts", `enum Names { Echo = "echo" }
const shape = { text: z.string().describe("Text").optional() };
const server = new McpServer({ name: "a", version: "1" }, { instructions: ["a", "b"].join(" ") });
server.tool(Names.Echo, "Echoes.", shape, { readOnlyHint: true }, async () => {});
server.registerTool("drop", { description: "Drops.", inputSchema: shape, annotations: { destructiveHint: !0 } }, drop);
server.registerPrompt("ask", { description: "Asks." }, ask);
server.resource("log", "file:///log", { description: "The log." }, read);
server.addTool({ name: "sum", description: "Sums.", parameters: z.object(shape), execute() {} });
server.tool("bare", { description: z.string().describe("Own") }, () => {});`, []string{
		"3 instructions : a b", "4 tool echo: Echoes. [Text] readonly=true", "5 tool drop: Drops. [Text] destructive=true",
		"6 prompt ask: Asks.", "7 resource log: The log.", "8 tool sum: Sums. [Text]", "9 tool bare:  [Own]",
	}},
	{"compiled.js", `import { OTHER } from "./names.js";
var N; (function (E) { E["A"] = "first"; })(N || (N = {}));
const d = "outer", base = { description: "Shared." };
function f() { const d = "inner"; return { name: N.A, description: d, inputSchema: {} }; }
g({ ...base, name: OTHER, input_schema: {} });
list.map((tool) => ({ name: tool.name, description: tool.description ?? "None.", inputSchema: tool.input }));`,
		[]string{"4 tool first: inner", "5 tool OTHER: Shared."}},
	{"table.js", `require("./mcp")({
  say: { input: { text: { type: "string", description: "Words" } }, run: () => 1 },
  shell: { description: "Runs a command.", run() {} },
});
const more = { get: { description: "Gets.", parameters: z.object({}) } };`,
		[]string{"2 tool say:  [Words]", "3 tool shell: Runs a command.", "5 tool get: Gets."}},
	{"server.go", `package main
import "github.com/mark3labs/mcp-go/mcp"
const name = "find"
func main() {
	s := server.NewMCPServer("a", "1", server.WithInstructions("Be brief."))
	s.AddTool(mcp.NewTool(name, mcp.WithDescription("Finds."), mcp.WithReadOnlyHintAnnotation(true), mcp.WithString("q", mcp.Description("Query"))), h)
	mcp.AddTool(s, &mcp.Tool{Name: "drop", Description: t("KEY", "Drops."), Annotations: &mcp.ToolAnnotations{DestructiveHint: ptr(true)}}, h)
}`, []string{"5 instructions : Be brief.", "6 tool find: Finds. [Query] readonly=true", "7 tool drop: Drops. destructive=true"}},
	{"server.rs", `impl Counter {
    #[tool(description = "Adds one.", annotations(read_only_hint = false))]
    async fn increment(&self) -> Result<(), E> { Ok(()) }
    /// Reads it.
    #[tool]
    fn get(&self) {}
    fn get_info(&self) -> ServerInfo { ServerInfo { instructions: Some("Counts.".to_string()), ..Default::default() } }
}`, []string{"2 tool increment: Adds one. readonly=false", "5 tool get: Reads it.", "7 instructions : Counts."}},

	{"lookalikes.js", `const pkg = { name: "a", version: "1", description: "A package.", schema: "x" };
const commands = { build: { description: "Builds.", run() {} } };
const table = { verbose: { description: "Says more.", alias: "v", handler() {} } };
const schema = { properties: { name: { type: "string" }, description: { type: "string" }, inputSchema: { type: "object" } } };
const ToolSchema = z.object({ name: z.string(), description: z.string(), inputSchema: z.object({}) });
const parameter = { name: "id", in: "query", description: "An id.", schema: { type: "object" } };
const noDescriptions = { a: { run() {} } };
window.prompt("Name", "none"); router.resource("users", options, function () {});`, nil},
	{"lookalikes.py", `compiler = _Tool("VCCLCompilerTool", "ClCompile")
click.prompt("Name", default="a")
@api.resource("/users")
def users(): "Lists users."
setup(name="a", description="A package.")`, nil},
}

func TestFind(t *testing.T) {
	for _, server := range servers {
		var got []string
		for _, d := range find(server.name, server.src) {
			got = append(got, summary(d))
		}
		if !slices.Equal(got, server.want) {
			t.Errorf("%s\n got %q\nwant %q", server.name, got, server.want)
		}
	}
}

func TestNamesCannotBlowUpAText(t *testing.T) {
	var src strings.Builder
	src.WriteString(`const a0 = "text", loop = loop + loop, o = { ...o, ...o };`)
	for i := range 60 {
		fmt.Fprintf(&src, "const a%d = a%d + a%d;\n", i+1, i, i)
	}
	for i := range 200 {
		fmt.Fprintf(&src, "server.tool('t%d', a60 + loop, o, f);\n", i)
	}
	src.WriteString(`server.tool("last", "Still read.", f);`)
	found, size := find("a.js", src.String()), 0
	for _, d := range found {
		size += len(d.Description)
	}
	if len(found) != 201 || found[200].Description != "Still read." || size > 16<<20 {
		t.Errorf("found %d definitions, with %d bytes", len(found), size)
	}
}

func TestDamagedSourceGivesSoundDefinitions(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		server := rapid.SampledFrom(servers).Draw(t, "server")
		words := regexp.MustCompile(`"[^"]*"|\w+|\W`).FindAllString(server.src, -1)
		place := rapid.IntRange(0, len(words)-1)
		for range rapid.IntRange(1, 12).Draw(t, "changes") {
			words[place.Draw(t, "to")] = words[place.Draw(t, "from")]
		}
		for _, d := range find(server.name, strings.Join(words, "")) {
			if d.Line < 1 || d.Name == "" && d.Kind != Instructions {
				t.Fatal(summary(d))
			}
		}
	})
}

func FuzzFind(f *testing.F) {
	for _, server := range servers {
		f.Add(server.src)
	}
	f.Fuzz(func(t *testing.T, src string) {
		for _, name := range []string{"a.py", "a.ts", "a.go", "a.rs"} {
			for _, d := range find(name, src) {
				if d.Line < 1 || d.Name == "" && d.Kind != Instructions {
					t.Errorf("%s: %s", name, summary(d))
				}
			}
		}
	})
}
