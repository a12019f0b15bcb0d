package gvisor

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"gvisor.dev/gvisor/pkg/sentry/state/checkpointfiles"
	"gvisor.dev/gvisor/pkg/urpc"
)

// snapshotFiles are in the order in which the sentry takes them.
var snapshotFiles = [...]string{checkpointfiles.StateFileName, checkpointfiles.PagesMetadataFileName, checkpointfiles.PagesFileName}

const sealName = "seal.json"

// seal is written last. Pages load after a restore has returned, which is too late to find them missing.
type seal struct {
	Version string                    `json:"version"`
	Sizes   [len(snapshotFiles)]int64 `json:"sizes"`
}

func openSnapshot(dir string, flags int) (files urpc.FilePayload, err error) {
	for _, name := range snapshotFiles {
		f, err := os.OpenFile(filepath.Join(dir, name), flags, 0o600)
		if err != nil {
			files.Close()
			return files, err
		}
		files.Files = append(files.Files, f)
	}
	return files, nil
}

func measureSnapshot(dir string) (seal, error) {
	s := seal{Version: Runtime{}.Version()}
	for i, name := range snapshotFiles {
		info, err := os.Stat(filepath.Join(dir, name))
		if err != nil {
			return s, err
		}
		s.Sizes[i] = info.Size()
	}
	return s, nil
}

func sealSnapshot(dir string) error {
	s, err := measureSnapshot(dir)
	if err != nil {
		return err
	}
	data, _ := json.Marshal(s) // It holds only a string and numbers.
	return os.WriteFile(filepath.Join(dir, sealName), data, 0o600)
}

func checkSnapshot(dir string) error {
	var sealed seal
	data, err := os.ReadFile(filepath.Join(dir, sealName))
	found, missing := measureSnapshot(dir)
	switch {
	case err != nil || missing != nil:
		return fmt.Errorf("it is incomplete: %w", cmp.Or(missing, err))
	case json.Unmarshal(data, &sealed) != nil || sealed.Sizes != found.Sizes:
		return errors.New("its files have changed since it was written")
	case sealed.Version != found.Version:
		return fmt.Errorf("it was made by %.100q, and this is %q", sealed.Version, found.Version)
	}
	return nil
}
