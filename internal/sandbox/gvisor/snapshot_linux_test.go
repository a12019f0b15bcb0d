package gvisor

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"belljar/internal/guest"
	"belljar/internal/image"
	"belljar/internal/sandbox"
	"belljar/internal/scratch"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func hostSpec(ctx context.Context, dir string) sandbox.Spec {
	return sandbox.Spec{Root: image.Host(ctx, dir).Root, Limits: sandbox.LimitsFor(256 << 20), Network: true}
}

func TestAFullDiskLeavesTheGuestRunning(t *testing.T) {
	t.Parallel()
	ctx, r := t.Context(), Runtime{Scratch: t.TempDir()}
	spec := hostSpec(ctx, t.TempDir())
	box, err := r.Start(ctx, spec)
	must(t, err)
	defer box.Destroy()
	agent, err := guest.NewClient(box.Agent())
	must(t, err)
	for full := range snapshotFiles {
		files, err := openSnapshot(t.TempDir(), os.O_RDWR|os.O_CREATE)
		must(t, err)
		files.Files[full].Close()
		files.Files[full], err = os.OpenFile("/dev/full", os.O_RDWR, 0)
		must(t, err)
		if err := box.(*instance).save(ctx, files); !errors.Is(err, syscall.ENOSPC) {
			t.Errorf("with no room for %s: %v", snapshotFiles[full], err)
		}
		_, err = agent.Run(ctx, guest.Command{Argv: []string{"/bin/true"}, Dir: "/"}, io.Discard, io.Discard)
		must(t, err)
	}
	dir := t.TempDir()
	must(t, box.Checkpoint(ctx, dir))
	blank, err := r.Prepare(ctx, spec)
	must(t, err)
	defer blank.Destroy()
	copied, err := blank.Restore(ctx, dir, nil)
	must(t, err)
	_, err = guest.Resume(ctx, copied.Agent(), "copy")
	must(t, err)

	state, err := os.ReadFile(filepath.Join(dir, snapshotFiles[0]))
	if version := moduleVersion(); err != nil || !strings.HasPrefix(version, "gvisor v") || !strings.Contains(string(state), version) {
		t.Errorf("the snapshot does not name %q: %v", version, err)
	}
}

const callerName = "a-caller"

// playCaller keeps one sandbox of each kind until it is killed.
func playCaller(dir string) error {
	ctx, r := context.Background(), Runtime{Scratch: dir + "/scratch"}
	spec := hostSpec(ctx, dir)
	var kept []any
	for _, spec.Lasting = range []bool{false, true} {
		box, err1 := r.Start(ctx, spec)
		blank, err2 := r.Prepare(ctx, spec)
		used, err3 := r.Prepare(ctx, spec)
		snapshot, err4 := os.MkdirTemp(dir, "")
		if err := errors.Join(err1, err2, err3, err4); err != nil {
			return err
		}
		if err := box.Checkpoint(ctx, snapshot); err != nil {
			return err
		}
		if _, err := used.Restore(ctx, snapshot, nil); err != nil {
			return err
		}
		kept = append(kept, box, blank, used)
	}
	fmt.Println("ready")
	_, err := io.Copy(io.Discard, os.Stdin)
	runtime.KeepAlive(kept)
	return err
}

func children(pid string) (all []string) {
	lists, _ := filepath.Glob("/proc/" + pid + "/task/*/children")
	for _, list := range lists {
		data, _ := os.ReadFile(list)
		all = append(all, strings.Fields(string(data))...)
	}
	return all
}

func TestNothingOutlivesAKilledCaller(t *testing.T) {
	for _, keepersToo := range []bool{false, true} {
		t.Run(fmt.Sprint("keepers too: ", keepersToo), func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			caller := &exec.Cmd{Path: "/proc/self/exe", Args: []string{callerName, dir}, Stderr: os.Stderr}
			stdin, _ := caller.StdinPipe()
			defer stdin.Close()
			stdout, _ := caller.StdoutPipe()
			must(t, caller.Start())
			_, err := bufio.NewReader(stdout).ReadString('\n')
			must(t, err)
			keepers := children(strconv.Itoa(caller.Process.Pid))
			family := slices.Clone(keepers)
			for i := 0; i < len(family); i++ {
				family = append(family, children(family[i])...)
			}
			if len(keepers) != 6 || len(family) < 18 {
				t.Fatalf("found %d keepers among %d processes", len(keepers), len(family))
			}
			for _, keeper := range keepers {
				if pid, _ := strconv.Atoi(keeper); keepersToo {
					must(t, syscall.Kill(pid, syscall.SIGKILL))
				}
			}
			must(t, caller.Process.Kill())
			caller.Wait()
			for end := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
				family = slices.DeleteFunc(family, func(pid string) bool {
					stat, err := os.ReadFile("/proc/" + pid + "/stat")
					return err != nil || strings.Contains(string(stat), ") Z ")
				})
				if keepersToo {
					scratch.Sweep(dir + "/scratch") // The next sandbox does this.
				}
				left, _ := os.ReadDir(dir + "/scratch")
				if len(family)+len(left) == 0 {
					return
				}
				if time.Now().After(end) {
					t.Fatalf("processes %v and folders %v are left", family, left)
				}
			}
		})
	}
}
