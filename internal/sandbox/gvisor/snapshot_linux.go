package gvisor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"syscall"

	"gvisor.dev/gvisor/pkg/sentry/control/controlapi"
	"gvisor.dev/gvisor/pkg/state/statefile"
	"gvisor.dev/gvisor/pkg/urpc"
	"gvisor.dev/gvisor/runsc/boot/sentryapi"

	"belljar/internal/sandbox"
	"belljar/internal/text"
)

// await waits for work, which is left to finish by itself if ctx ends first.
func await(ctx context.Context, work func() error) error {
	done := make(chan error, 1)
	go func() { done <- work() }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (i *instance) Checkpoint(ctx context.Context, dir string) error {
	files, err := openSnapshot(dir, os.O_RDWR|os.O_CREATE|os.O_EXCL)
	if err == nil {
		err = i.save(ctx, files)
	}
	if err == nil {
		err = sealSnapshot(dir)
	}
	if err != nil {
		return fmt.Errorf("cannot write a snapshot: %w", err)
	}
	return nil
}

// save closes the files.
func (i *instance) save(ctx context.Context, files urpc.FilePayload) error {
	if err := i.takeFloor(ctx); err != nil {
		files.Close()
		return err
	}
	// The sentry cannot be interrupted, and must be asked nothing else until it is through.
	return await(ctx, func() error {
		defer func() { <-i.floor }()
		defer files.Close()
		ctx := context.WithoutCancel(ctx)
		if _, err := i.put(ctx, askHold); err != nil {
			return err
		}
		err := call(i.socket, sentryapi.ContMgrCheckpoint, &controlapi.SaveOpts{
			FilePayload: files, HavePagesFile: true, Resume: true, Metadata: statefile.CompressionLevelNone.ToMetadata(),
		}, nil)
		_, gone := i.put(ctx, askNothing)
		if err != nil {
			return errors.Join(plain(err), gone)
		}
		return nil
	})
}

// Prepare boots a sentry as far as it goes without a guest.
func (r Runtime) Prepare(ctx context.Context, spec sandbox.Spec) (sandbox.Blank, error) {
	i, err := create(ctx, order{Spec: spec, Scratch: r.Scratch, Blank: true})
	if err != nil {
		return nil, err
	}
	return &blank{instance: i}, nil
}

type blank struct {
	instance *instance
	used     atomic.Bool
}

func (b *blank) Destroy() error { return b.instance.Destroy() }

func (b *blank) Restore(ctx context.Context, dir string, events func(sandbox.Event)) (sandbox.Instance, error) {
	if b.used.Swap(true) {
		return nil, errors.New("a blank sandbox can be restored into only once")
	}
	i := b.instance
	i.events.Store(&events)
	err := await(ctx, func() error {
		if err := checkSnapshot(dir); err != nil {
			return err
		}
		files, err := openSnapshot(dir, os.O_RDONLY)
		if err != nil {
			return err
		}
		defer files.Close()
		// The guest runs while its pages load, from descriptors that outlast the folder.
		options := sentryapi.RestoreOpts{FilePayload: files, HavePagesFile: true, Background: true}
		if err := call(i.socket, sentryapi.ContMgrRestore, &options, new(sentryapi.RestoreReply)); err != nil {
			return plain(err)
		}
		// No copy is handed out unless its monitor has found the new kernel.
		_, err = i.ask(ctx, askWake)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("cannot restore the snapshot: %w", errors.Join(err, i.Destroy()))
	}
	return i, nil
}

// plain takes the stack trace off an error of the sentry's, and gives a full disk its type back.
func plain(err error) error {
	for _, errno := range []syscall.Errno{syscall.ENOSPC, syscall.EDQUOT} {
		if strings.Contains(err.Error(), errno.Error()) {
			return errno
		}
	}
	first, _, _ := strings.Cut(err.Error(), "\n")
	return errors.New(text.Cut(text.Line(first), 600))
}
