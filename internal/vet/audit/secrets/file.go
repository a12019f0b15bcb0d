package secrets

import (
	"bytes"
	"path"
	"slices"
	"strings"
)

// A file is the setting in which a candidate is judged.
type file struct {
	path string
	data []byte
}

// Words in a path, and extensions, of what is there to be tried or read, not to be deployed.
var (
	showWords = []string{
		"test", "tests", "testing", "testdata", "testsuite", "spec", "specs", "e2e", "fixture", "fixtures", "mock", "mocks", "stub",
		"stubs", "fake", "fakes", "dummy", "example", "examples", "sample", "samples", "demo", "demos", "doc", "docs",
		"documentation", "tutorial", "tutorials", "bench", "benchmark", "benchmarks", "conftest", "snapshots", "cassettes",
		"recordings", "vectors", "stories", "template", "templates", "readme", "changelog", "openapi", "swagger", "snakeoil",
		"localhost",
	}
	showExtensions = []string{
		".md", ".mdx", ".markdown", ".rst", ".adoc", ".txt", ".snap", ".pyi", ".d.ts", ".d.mts", ".d.cts", ".map", ".1", ".t",
		".pod", ".example", ".sample",
	}
	ciPaths = []string{
		".github/", ".gitlab-ci", ".circleci/", ".travis", ".buildkite/", ".devcontainer/", "azure-pipelines", "compose.y",
		"docker-compose", "jenkinsfile",
	}
)

var codeExtensions = []string{
	".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx", ".map", ".py", ".pyi", ".pyx", ".go", ".rs", ".rb", ".java",
	".kt", ".cs", ".c", ".h", ".cc", ".cpp", ".swift", ".php",
}

func (f *file) isCode() bool { return hasAnySuffix(f.path, codeExtensions) }

func (f *file) pathHas(some ...string) bool {
	return slices.ContainsFunc(words(f.path), func(word string) bool { return slices.Contains(some, word) })
}

func (f *file) isForShow() bool {
	name := path.Base(f.path)
	return name == "METADATA" || name == "PKG-INFO" || hasAnySuffix(strings.ToLower(name), showExtensions) || f.pathHas(showWords...)
}

func (f *file) isForCI() bool { return containsAny(strings.ToLower(f.path), ciPaths) }

func (f *file) isBinary() bool { return bytes.IndexByte(f.data[:min(len(f.data), 1024)], 0) >= 0 }

// words splits a name or a path at punctuation and at humps, in lower case.
func words(name string) (all []string) {
	start := 0
	for i := 0; i <= len(name); i++ {
		end := i == len(name) || !alnum.has(name[i])
		if !end && (i == 0 || !upper.has(name[i]) || !lower.has(name[i-1])) {
			continue
		}
		if start < i {
			all = append(all, strings.ToLower(name[start:i]))
		}
		if start = i; end {
			start++
		}
	}
	return all
}

// before returns up to n bytes that lead to s, in lower case.
func (f *file) before(s span, n int) string {
	return strings.ToLower(string(f.data[max(0, s.start-n):s.start]))
}

func (f *file) around(s span, n int) string {
	return f.before(s, n) + " " + strings.ToLower(string(f.data[s.end:min(len(f.data), s.end+n)]))
}

// showSigns, close before a value, mark an illustration or a test within a file of code.
var showSigns = []string{"example", "e.g.", ">>>", "```", "sample", "dummy", "fake", "mock", "test", "demo", "self-signed", "selfsigned", "localhost"}

// liveUnlessShown judges what only its setting can tell from an illustration.
func (f *file) liveUnlessShown(s span) verdict {
	before := f.before(s, 240)
	line := strings.TrimSpace(before[strings.LastIndexByte(before, '\n')+1:])
	if f.isForShow() || f.isForCI() || f.isBinary() || hasAnyPrefix(line, []string{"*", "/*", "///", "//!"}) ||
		containsAny(strings.ReplaceAll(before, "latest", ""), showSigns) {
		return throwaway
	}
	return live
}

// publicServices hand out keys that only let a client report or search, and that every client holds.
var publicServices = []string{
	"analytics", "telemetry", "posthog", "segment", "mixpanel", "amplitude", "rudder", "statsig", "launchdarkly", "bugsnag",
	"rollbar", "raygun", "sentry", "honeycomb", "logrocket", "appinsights", "instrumentation", "datadoghq", "algolia",
	"docsearch", "firebase", "recaptcha", "mapbox", "publishable",
}

func (f *file) isForPublicService(s span) bool {
	return containsAny(f.around(s, 160)+" "+strings.ToLower(f.path), publicServices)
}
