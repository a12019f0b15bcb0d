package catalog

import (
	_ "embed"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"belljar/internal/vetapi"
)

func TestTheLongTailIsFilledMostUsedFirst(t *testing.T) {
	onBoth(t, func(t *testing.T) {
		h, list := open(t), filepath.Join(t.TempDir(), "tools.txt")
		h.ok(os.WriteFile(list, []byte("npm:rare 1\nnpm:broken 900\nnot a target\nnpm:common 50\n"), 0o600))
		h.vetter.publish("npm:broken", release{ReadError: errors.New("it is gone")})
		h.Configure(Settings{Recheck: time.Second, Lists: []string{list + ".missing", list}})
		h.restart()
		h.until("the rarest tool", func() bool { h.clock.advance(10 * time.Millisecond); return h.hasRun("npm:rare", "1.0.0") })
		if runs := h.vetter.begun("run"); !slices.Equal(runs, []string{"npm:common", "npm:rare"}) || h.vetter.begun("read")[0] != "npm:broken" {
			t.Errorf("the runs were %v, after reading %v", runs, h.vetter.begun("read"))
		}
		h.vetter.publish("npm:broken", release{Version: "1.0.1"})
		h.until("the mended tool", func() bool { h.clock.advance(10 * time.Millisecond); return h.hasRun("npm:broken", "1.0.1") })
	})
}

func TestTheLongTailWaitsForAnIdleSlot(t *testing.T) {
	onBoth(t, func(t *testing.T) {
		h := openUnscheduled(t, Settings{})
		_, err := h.List(t.Context(), Caller{}, []vetapi.Listing{{Target: "npm:a", Uses: 1}, {Target: "npm:b", Uses: 2}})
		h.ok(err)
		unblock := h.vetter.block("run npm:x")
		defer h.vetter.block("run")()
		h.vetter.gates["run npm:y"] = h.vetter.gates["run npm:x"]
		x, y := h.ask(Caller{}, "npm:x"), h.ask(Caller{}, "npm:y")
		h.ok(h.fill(t.Context()))
		if reads := h.vetter.begun("read"); len(reads) != 2 {
			t.Errorf("with no slot free, it read %v", reads)
		}
		unblock()
		h.ended(x.ID)
		h.ended(y.ID)
		h.ok(h.fill(t.Context()))
		if reads := h.vetter.begun("read"); !slices.Equal(reads[2:], []string{"npm:b"}) {
			t.Errorf("with one slot to spare, it read %v", reads)
		}
	})
}

//go:embed feed/testdata/page.json
var registryPage string

func TestFeeds(t *testing.T) {
	onBoth(t, func(t *testing.T) {
		var down atomic.Bool
		var asked atomic.Int32
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			switch asked.Add(1); {
			case r.URL.Path == "/list.txt":
				fmt.Fprint(w, "npm:remote-list")
			case r.URL.Path != "/team/v0.1/servers" || r.FormValue("version") != "latest":
				http.NotFound(w, r)
			case r.FormValue("cursor") != "a/b:1 &2":
				fmt.Fprint(w, registryPage)
			case down.Load():
				w.WriteHeader(http.StatusBadGateway)
			default:
				fmt.Fprint(w, `{"servers":[{"server":{"packages":[{"registryType":"pypi","identifier":"Last_One"}]}}],"metadata":{"nextCursor":null}}`)
			}
		}))
		defer server.Close()
		list := filepath.Join(t.TempDir(), "tools.txt")
		h := openUnscheduled(t, Settings{Registries: []string{server.URL + "/team/"}, Lists: []string{list, server.URL + "/list.txt"}})
		want := []string{"npm:remote-list", "npm:@a/add", "oci:r.test/add", "https://mcp.test/mcp", "github:a/all/src/one"}
		read := func(requests int32, added ...string) {
			t.Helper()
			h.ok(h.readFeeds(t.Context()))
			got, err := column(t.Context(), h.db.reader, "SELECT target FROM tools ORDER BY seq")
			if want = append(want, added...); !slices.Equal(got, want) || asked.Load() != requests || err != nil {
				t.Fatalf("after %d requests, the tools are %v, %v", asked.Load(), got, err)
			}
		}
		down.Store(true)
		read(6) // The page that fails is asked for four times.
		down.Store(false)
		h.ok(os.WriteFile(list, []byte("npm:new"), 0o600))
		read(6, "npm:new")
		h.clock.advance(5 * time.Minute)
		read(8, "pypi:last-one")
		h.clock.advance(6 * time.Hour)
		read(11)
		if got := h.listed("npm:@a/add").Description; got != "Adds" {
			t.Errorf("the description is %q", got)
		}
	})
}
