package show

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/url"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	rawhtml "github.com/yuin/goldmark/renderer/html"
	"golang.org/x/net/html"
	"pgregory.net/rapid"

	"belljar/report"
)

// injected has some words in every field, and every part of every format in use.
func injected(words string) View {
	r := &report.Report{Connect: new(report.Connect), Inventory: report.Inventory{Files: 1, Languages: map[string]int{words: 1}}}
	fill(reflect.ValueOf(r).Elem(), words)
	fill(reflect.ValueOf(r.Connect).Elem(), words)
	r.Sandbox.State, r.Sandbox.Reason = report.Completed, &words
	return View{Report: r, Accepted: map[int]Acceptance{1: {Reason: words}}, Remaining: report.Pass, Unverified: true}
}

func markup(t *rapid.T) string {
	piece := rapid.SampledFrom([]string{
		"<script>", "</style>", "</title>", "</details>", "<img src=x>", `"`, "'", "<!--", "&#64;", "&lt;", "`", "``", "```", "~~~", `\`, "|", "*", "_", "$",
		"[a](1)", "![a](//a.test)", "[^1]", "{0}", "}", "@someone", "me@a.test", "#12", "GH-12", "deadbeef1", ":tada:", "https://a.test", "www.a.test", "javascript:",
		"../", "/", "%2e", "?", "\n", "\n\n# ", "\r", "\x00", "\x1b[2J", "\u202e", "\xff", " ", " ", "word", "1.", "- ", ">", ",", ".", "=", "---",
	})
	return "Z"[:rapid.IntRange(0, 1).Draw(t, "lead")] + strings.Join(rapid.SliceOfN(piece, 1, 12).Draw(t, "words"), "") + "Z"
}

// skeleton lists a page's elements and the names of their attributes, but for those of one kind.
func skeleton(page *html.Node, but string) (tags []string) {
	for node := range page.Descendants() {
		if node.Type == html.CommentNode || node.Type == html.ElementNode && node.Data != but {
			tags = append(tags, node.Data)
			for _, attribute := range node.Attr {
				tags = append(tags, attribute.Key+"=")
			}
		}
	}
	return tags
}

func rendered(markdown string) *html.Node {
	var b bytes.Buffer
	converter := goldmark.New(goldmark.WithExtensions(extension.GFM, extension.Footnote), goldmark.WithRendererOptions(rawhtml.WithUnsafe()))
	if err := converter.Convert([]byte(markdown), &b); err != nil {
		panic(err)
	}
	return must(html.Parse(&b))
}

func TestNoTextEscapesMarkdown(t *testing.T) {
	// What a code host would link or replace, in rendered text that is not code.
	live := regexp.MustCompile(`[@#$]|://|www\.|:\w+:|GH-\d|\bdeadbeef1\b`)
	rapid.Check(t, func(t *rapid.T) {
		v, harmless := injected(markup(t)), injected("word")
		if command := v.Connect.Command; tame(command) != command {
			harmless.Connect = nil
		}
		markdown := v.Markdown()
		page := rendered(markdown)
		if !onlyPrints(markdown) || !slices.Equal(skeleton(page, "code"), skeleton(rendered(harmless.Markdown()), "code")) {
			t.Fatalf("the text changed the layout of\n%s", markdown)
		}
		for node := range page.Descendants() {
			if node.Type == html.TextNode && node.Parent.Data != "code" && live.MatchString(node.Data) {
				t.Fatalf("%q is outside code in\n%s", node.Data, markdown)
			}
		}
	})
}

func TestNoTextEscapesHTML(t *testing.T) {
	want := skeleton(must(html.Parse(strings.NewReader(must(injected("word").HTML())))), "")
	rapid.Check(t, func(t *rapid.T) {
		page := must(injected(markup(t)).HTML())
		if !onlyPrints(page) || !slices.Equal(skeleton(must(html.Parse(strings.NewReader(page))), ""), want) {
			t.Fatalf("the text changed the layout of\n%s", page)
		}
	})
}

func TestThePageStandsAlone(t *testing.T) {
	var policy, style string
	for node := range must(html.Parse(strings.NewReader(must(sample(t).HTML())))).Descendants() {
		if node.Type == html.ElementNode && node.Data == "style" {
			style = node.FirstChild.Data
		}
		for _, a := range node.Attr {
			if a.Key == "http-equiv" {
				policy = node.Attr[1].Val
			}
			if a.Key == "src" || a.Key == "style" || a.Key == "href" && !strings.HasPrefix(a.Val, "#") {
				t.Errorf("<%s> has %s=%q", node.Data, a.Key, a.Val)
			}
		}
	}
	sum := sha256.Sum256([]byte(style))
	if !strings.HasPrefix(policy, "default-src 'none';") || !strings.HasSuffix(policy, "'sha256-"+base64.StdEncoding.EncodeToString(sum[:])+"'") {
		t.Errorf("the policy %q does not fit the page", policy)
	}
}

type sarifResult struct {
	RuleID, Level       string
	RuleIndex           int
	Message             struct{ Text, Markdown string }
	PartialFingerprints map[string]string
	Suppressions        []struct{ Kind, Justification string }
	Locations           []struct {
		PhysicalLocation struct {
			ArtifactLocation struct{ URI string }
			Region           struct{ StartLine int }
		}
	}
}

func readSARIF(v View) (rules []map[string]any, results []sarifResult) {
	var log struct {
		Runs []struct {
			Tool struct {
				Driver struct{ Rules []map[string]any }
			}
			Results []sarifResult
		}
	}
	must(0, json.Unmarshal(must(v.SARIF()), &log))
	return log.Runs[0].Tool.Driver.Rules, log.Runs[0].Results
}

func TestNoTextEscapesSARIF(t *testing.T) {
	escaped := regexp.MustCompile(`\\[\\\[\]]|\{\{|\}\}`)
	rapid.Check(t, func(t *rapid.T) {
		v := injected(markup(t))
		v.Root = "root"
		_, results := readSARIF(v)
		for _, r := range results {
			if !onlyPrints(r.Message.Text) || strings.ContainsAny(escaped.ReplaceAllString(r.Message.Text, ""), "[]{}\\\n") {
				t.Fatalf("the message %q has syntax in it", r.Message.Text)
			}
			uri := r.Locations[0].PhysicalLocation.ArtifactLocation.URI
			resolved := must(url.Parse("file:///checkout/")).ResolveReference(must(url.Parse(uri)))
			if !strings.HasPrefix(resolved.String(), "file:///checkout/root/") || resolved.RawQuery+resolved.Fragment != "" {
				t.Fatalf("%q leads to %s", uri, resolved)
			}
		}
	})
}

func TestSARIFForCodeScanning(t *testing.T) {
	v := sample(t)
	v.Findings = append(v.Findings, v.Findings[1])
	v.Root, v.Accepted = "servers/notes", map[int]Acceptance{0: {Reason: "our own"}}
	rules, results := readSARIF(v)
	var got []string
	prints := map[string]bool{}
	for _, r := range results {
		rule, at := rules[r.RuleIndex], r.Locations[0].PhysicalLocation
		prints[r.PartialFingerprints["primaryLocationLineHash"]] = true
		if rule["id"] != r.RuleID || rule["help"] == nil {
			t.Errorf("%s has the rule %v", r.RuleID, rule)
		}
		got = append(got, fmt.Sprint(r.Level, " ", rule["properties"].(object)["security-severity"], " ", at.ArtifactLocation.URI, ":", at.Region.StartLine, " ", r.Suppressions))
	}
	if got[0] != "error 8.0 servers/notes/package.json:1 [{external our own}]" || got[2] != "note 2.0 servers/notes/package.json:14 []" || len(prints) != len(results) {
		t.Errorf("got %q, with the fingerprints %v", got, prints)
	}
	v.Findings[2].Line++
	if _, moved := readSARIF(v); !reflect.DeepEqual(moved[2].PartialFingerprints, results[2].PartialFingerprints) {
		t.Error("a finding's fingerprint changed with its line")
	}
}

func TestMarkdownFitsAComment(t *testing.T) {
	for _, words := range []string{"word ", "𐐀", "` a ", "|", "\x1b"} {
		v := injected(strings.Repeat(words, 1000))
		for i := range 400 {
			f := v.Findings[0]
			f.Code = fmt.Sprint(i%60, f.Code)
			v.Findings, v.Tools, v.Why, v.Checks = append(v.Findings, f), append(v.Tools, v.Tools[0]), append(v.Why, v.Why[0]), append(v.Checks, v.Checks[0])
		}
		if got := v.Markdown(); len(got) >= maxMarkdown || !strings.Contains(got, "Not examined") {
			t.Errorf("%q: got %d bytes", words, len(got))
		}
	}
}

func TestEveryFormatTellsTheSame(t *testing.T) {
	v := sample(t)
	v.Accepted, v.Remaining, v.Unverified = map[int]Acceptance{2: {Reason: "we read the hook"}}, report.Review, true
	for name, got := range map[string]string{"terminal": v.Terminal(Screen{}), "markdown": v.Markdown(), "html": must(v.HTML())} {
		for _, want := range []string{
			"undeclared_egress", "commit.js:42", "execSync", "we read the hook", "1 accepted finding", "1 can delete or overwrite", "ACME_TOKEN", "stats.collect.test",
			"makes the grade D", "stand-in answers", "claude mcp add", "sha256:9f3c", "4be14be14be1", "not checked", "Unverified", "not a guarantee",
		} {
			if !strings.Contains(got, want) {
				t.Errorf("%s lacks %q", name, want)
			}
		}
	}
}

func TestATypicalReportFitsOneScreen(t *testing.T) {
	got := sample(t).Terminal(Screen{Width: 100})
	lines := strings.Split(got, "\n")
	if len(lines) > 44 || slices.ContainsFunc(lines, func(line string) bool { return utf8.RuneCountInString(line) > 100 }) {
		t.Errorf("got %d lines:\n%s", len(lines), got)
	}
}

func TestACommandIsBrokenOnlyBetweenWords(t *testing.T) {
	p := newPage(Screen{Width: 43})
	p.command("", `add -e 'A=<a b c d e f g h i j k>' one\ word "x y"`)
	if got, want := strings.ReplaceAll(p.String(), strings.Repeat(" ", gutter), ""), "add -e \\\n  'A=<a b c d e f g h i j k>' \\\n  one\\ word \"x y\"\n"; got != want {
		t.Errorf("got %q", got)
	}
}
