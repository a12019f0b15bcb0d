package gvisor

import (
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
	"gvisor.dev/gvisor/runsc/cli"
	"gvisor.dev/gvisor/runsc/cli/sentrycli"
	"gvisor.dev/gvisor/runsc/cmd"
	"gvisor.dev/gvisor/runsc/cmd/util"
	"gvisor.dev/gvisor/runsc/gvisorbinaries"

	"belljar/internal/guest/agent"
	"belljar/internal/sandbox"
)

const keeperName = "belljar-keeper"

// Role returns the part of a sandbox that this process was started to play, or nil.
func Role() func() error {
	if os.Args[0] == sandbox.AgentPath && os.Getpid() == 1 {
		return agent.Serve
	}
	switch filepath.Base(os.Args[0]) {
	case keeperName:
		return keep
	case "runsc-sandbox":
		return runSentry
	case "runsc-gofer":
		return runGofer
	case gvisorbinaries.ProcUmounter.Name:
		return unmountProc
	}
	return nil
}

func runSentry() error {
	// We stand in for gVisor's prewarmer too, which is handed the sentry's binary as descriptor 3.
	if flags, err := unix.FcntlInt(3, unix.F_GETFL, 0); err == nil && flags&unix.O_PATH != 0 {
		_ = unix.Close(3)
	}
	registerMonitor(nil)
	sentrycli.Main(&gvisorbinaries.GvisorSentry)
	return nil
}

func runGofer() error {
	cli.Run(nil, map[util.SubCommand]string{new(cmd.Gofer): ""}, nil)
	return nil
}

// unmountProc takes /proc from a parent that has given up the right to do so itself.
func unmountProc() error {
	if _, err := os.NewFile(3, "go ahead").Read(make([]byte, 1)); err != nil {
		return fmt.Errorf("waiting to unmount /proc: %w", err)
	}
	return unix.Unmount("/proc", unix.MNT_DETACH)
}
