// Package layout holds the module to its rules on what may depend on what. It has only tests.
package layout

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"

	"belljar/internal/text"
)

// A use is one name that a file takes from another package. A blank or a dot import takes "*".
type use struct{ file, pkg, name string }

// ours is the package's folder in this module, or "".
func (u use) ours() string {
	if dir, ok := strings.CutPrefix(u.pkg, "belljar/"); ok {
		return dir
	}
	return ""
}

// uses reads one file, for whatever platform it is.
func uses(t *testing.T, file string, source any) (list []use) {
	tree, err := parser.ParseFile(token.NewFileSet(), file, source, parser.SkipObjectResolution)
	if err != nil {
		t.Fatal(err)
	}
	for _, spec := range tree.Imports {
		pkg, _ := strconv.Unquote(spec.Path.Value)
		local, before := path.Base(strings.TrimSuffix(pkg, "/v2")), len(list)
		if spec.Name != nil {
			local = spec.Name.Name
		}
		for node := range ast.Preorder(tree) {
			if selector, ok := node.(*ast.SelectorExpr); ok {
				if x, ok := selector.X.(*ast.Ident); ok && x.Name == local {
					list = append(list, use{file, pkg, selector.Sel.Name})
				}
			}
		}
		if len(list) == before {
			list = append(list, use{file, pkg, "*"})
		}
	}
	return list
}

var (
	goFolders   = []string{"bench", "client", "cmd", "e2e", "internal", "report"}
	sandboxCode = []string{"internal/sandbox", "internal/guest", "internal/gateway", "internal/egress", "internal/image", "internal/scratch", "internal/headroom", "internal/cachedir", "internal/atomicfile", "internal/bell", "internal/text", "internal/api"}
	pureCode    = []string{
		"internal/vet/rules", "internal/vet/hosts", "internal/vet/canary", "internal/vet/launch", "internal/vet/synth",
		"internal/vet/evidence", "internal/vet/probe", "internal/text", "report/score.go",
		"internal/vet/audit/facts", "internal/vet/audit/prose", "internal/vet/audit/risk", "internal/vet/audit/secrets",
	}
	basicCode   = []string{"internal/api", "internal/atomicfile", "internal/bell", "internal/bounded", "internal/retry", "internal/text", "internal/tied"}
	serviceCode = []string{"internal/store", "internal/objects", "internal/cluster", "internal/fleet", "internal/catalog", "internal/server"}
	testCode    = []string{
		"internal/store/storetest", "internal/objects/objectstest", "internal/cluster/clustertest", "internal/cluster/rig",
		"internal/sandbox/contract", "internal/sandbox/microvm/stack/stacktest", "internal/vet/audit/tree/treetest", "internal/tied", "internal/surface",
	}
)

// wrappers lists the folders that may import a library.
var wrappers = map[string][]string{
	"github.com/minio/minio-go":       {"internal/objects", "internal/cluster/rig"},
	"github.com/hashicorp/memberlist": {"internal/cluster"},
	"github.com/riverqueue":           {"internal/catalog"},
	"github.com/pressly/goose":        {"internal/store"},
	"modernc.org/sqlite":              {"internal/store"},
	"github.com/jackc/pgx":            {"internal/store", "internal/cluster", "internal/catalog", "internal/server/auth"},
}

// impure are the packages that reach the disk, the network, the clock or randomness.
var impure = []string{
	"os", "io/ioutil", "path/filepath", "syscall", "golang.org/x/sys", "log", "runtime", "unsafe", "context",
	"net", "crypto/tls", "time", "math/rand", "crypto/rand", "hash/maphash",
}

// harmless lists, of impure packages and of ours, what is only a type or a function of its arguments.
var harmless = map[string][]string{
	"net":                         {"SplitHostPort"},
	"time":                        {"ParseInLocation", "UTC", "DateOnly", "RFC3339"},
	"belljar/internal/vet/source": {"Launch"},
	"belljar/report": {
		"Dependency", "Entrypoint", "Finding", "Host", "Live", "Write", "Severity", "Low", "Medium", "High", "Critical", "Note", "BehaviourLayer", "Inventory",
		"Capability", "Report", "Check", "Passed", "Concern", "NotChecked", "Full", "Partial", "Completed", "ServerPlan", "SkillPlan", "Rate",
	},
}

// inbound is all that the gateway may take from the packages that can open a connection.
var inbound = map[string][]string{
	"net":        {"Addr", "Conn", "ErrClosed", "Error", "IP", "Listener", "ParseIP"},
	"crypto/tls": {"Certificate", "ClientHelloInfo", "Config", "Conn", "Server", "VersionTLS10"},
	"net/http": {
		"HTTP2Config", "Handler", "HandlerFunc", "MethodConnect", "MethodGet", "NotFound", "Protocols", "Request",
		"ResponseWriter", "Server", "StatusForbidden", "StatusFound", "ErrAbortHandler",
	},
	"os": {"ErrDeadlineExceeded"},
}

var rules = []struct {
	says   string
	broken func(use) bool
	// Each rule must catch this use.
	example use
}{
	{"only sandbox/gvisor and the gateway import gVisor", func(u use) bool {
		return text.Within(u.pkg, "gvisor.dev") && !text.Within(u.file, "internal/sandbox/gvisor", "internal/gateway")
	}, use{"internal/sandbox/a.go", "gvisor.dev/gvisor/pkg/fd", "New"}},

	{"sandbox code imports only sandbox code", func(u use) bool {
		return text.Within(u.file, sandboxCode...) && u.ours() != "" && !text.Within(u.ours(), sandboxCode...)
	}, use{"internal/guest/agent/a.go", "belljar/internal/vet/canary", "New"}},

	{"only cmd imports cli", func(u use) bool {
		return text.Within(u.ours(), "internal/cli") && !text.Within(u.file, "cmd", "internal/cli")
	}, use{"internal/vet/a.go", "belljar/internal/cli", "Main"}},

	{"the public report package imports nothing of ours", func(u use) bool {
		return text.Within(u.file, "report") && u.ours() != ""
	}, use{"report/a.go", "belljar/internal/text", "Cut"}},

	{"judging and scoring use no disk, network, clock or randomness", func(u use) bool {
		if !text.Within(u.file, pureCode...) || text.Within(u.pkg, "net/url", "net/netip") || slices.Contains(harmless[u.pkg], u.name) {
			return false
		}
		return text.Within(u.pkg, impure...) || u.ours() != "" && !text.Within(u.ours(), pureCode...)
	}, use{"internal/vet/rules/a.go", "time", "Now"}},

	{"the gateway has no dialer", func(u use) bool {
		if !text.Within(u.file, "internal/gateway") || u.pkg == "net/netip" {
			return false
		}
		return strings.Contains(u.name, "Dial") ||
			text.Within(u.pkg, "net", "crypto/tls", "os", "syscall", "golang.org/x/sys") && !slices.Contains(inbound[u.pkg], u.name)
	}, use{"internal/gateway/a.go", "net/http", "Get"}},

	{"of the sandbox code on the host, only egress dials", func(u use) bool {
		return text.Within(u.file, sandboxCode...) && !text.Within(u.file, "internal/egress", "internal/guest") && text.Within(u.pkg, "net", "crypto/tls") &&
			(strings.Contains(u.name, "Dial") || slices.Contains([]string{"Client", "DefaultClient", "Transport", "DefaultTransport", "Get", "Head", "Post"}, u.name))
	}, use{"internal/image/a.go", "net", "Dialer"}},

	{"the gateway does not import egress", func(u use) bool {
		return text.Within(u.file, "internal/gateway") && text.Within(u.ours(), "internal/egress")
	}, use{"internal/gateway/a.go", "belljar/internal/egress", "Serve"}},

	{"the store and the bucket know nothing of their users", func(u use) bool {
		return text.Within(u.file, "internal/store", "internal/objects") && u.ours() != "" &&
			!text.Within(u.ours(), basicCode...) && !text.Within(path.Dir(u.file), u.ours())
	}, use{"internal/store/a.go", "belljar/internal/objects", "Bucket"}},

	{"membership builds only on the store and the bucket", func(u use) bool {
		return text.Within(u.file, "internal/cluster") && u.ours() != "" &&
			!text.Within(u.ours(), basicCode...) && !text.Within(u.ours(), "internal/cluster", "internal/store", "internal/objects")
	}, use{"internal/cluster/a.go", "belljar/internal/fleet", "Fleet"}},

	{"the fleet knows nothing of vetting or of the server", func(u use) bool {
		return text.Within(u.file, "internal/fleet") && text.Within(u.ours(), "internal/catalog", "internal/vet", "internal/vetapi", "internal/server")
	}, use{"internal/fleet/a.go", "belljar/internal/catalog", "Catalog"}},

	{"the catalog knows nothing of the fleet or of the server", func(u use) bool {
		return text.Within(u.file, "internal/catalog") && text.Within(u.ours(), "internal/fleet", "internal/server")
	}, use{"internal/catalog/a.go", "belljar/internal/server/auth", "Tokens"}},

	{"only the server's code imports what keeps its state", func(u use) bool {
		return text.Within(u.ours(), serviceCode...) && !text.Within(u.file, serviceCode...) && !text.Within(u.file, "internal/cli", "bench", "e2e")
	}, use{"internal/vet/a.go", "belljar/internal/store", "Open"}},

	{"each service's library stays in the packages that wrap it", func(u use) bool {
		for library, folders := range wrappers {
			if text.Within(u.pkg, library) && !text.Within(u.file, folders...) && !text.Within(u.file, "bench", "e2e") {
				return true
			}
		}
		return false
	}, use{"internal/fleet/a.go", "github.com/minio/minio-go/v7", "Client"}},

	{"the product imports nothing that is made for tests", func(u use) bool {
		return text.Within(u.ours(), testCode...) && !text.Within(u.file, testCode...) && !text.Within(u.file, "bench", "e2e")
	}, use{"internal/server/a.go", "belljar/internal/store/storetest", "URL"}},
}

func TestImports(t *testing.T) {
	module, files := os.DirFS("../.."), 0
	err := fs.WalkDir(module, ".", func(file string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && file != "." && (!text.Within(file, goFolders...) || entry.Name() == "testdata"):
			return fs.SkipDir
		case !strings.HasSuffix(file, ".go") || strings.HasSuffix(file, "_test.go"):
			return nil
		}
		source, err := fs.ReadFile(module, file)
		files++
		for _, u := range slices.Compact(uses(t, file, source)) {
			for _, rule := range rules {
				if rule.broken(u) {
					t.Errorf("%s uses %s.%s, but %s", u.file, u.pkg, u.name, rule.says)
				}
			}
		}
		return err
	})
	if err != nil || files == 0 {
		t.Errorf("read %d files: %v", files, err)
	}
	for _, name := range slices.Concat(sandboxCode, pureCode, basicCode, serviceCode, testCode) {
		if _, err := fs.Stat(module, name); err != nil {
			t.Errorf("a rule names what is no longer there: %v", err)
		}
	}
}

func TestEachRuleCatchesItsExample(t *testing.T) {
	for _, rule := range rules {
		u := rule.example
		source := "package a\nimport alias " + strconv.Quote(u.pkg) + "\nvar _ = alias." + u.name
		if !slices.ContainsFunc(uses(t, u.file, source), rule.broken) {
			t.Errorf("%s, yet %v passes", rule.says, u)
		}
	}
}
