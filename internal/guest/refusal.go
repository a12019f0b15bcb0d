package guest

import (
	"errors"
	"io/fs"
	"syscall"
)

// Refusal is the agent's answer to a request that it could not carry out. Its text is the guest's.
type Refusal struct {
	Text string
	// Code is 127 for a command that was not found, and 126 for one that would not start.
	Code int
	// Cause is one of the kinds below, or "".
	Cause string
}

// The causes of a Refusal that a caller can act on.
const (
	NotFound  = "not_found"
	Exists    = "exists"
	Forbidden = "forbidden"
	Full      = "full"
	ReadOnly  = "read_only"
	IsFolder  = "is_folder"
	NotFolder = "not_folder"
	NotEmpty  = "not_empty"
	// Mismatch is a Replace that found another count than it was told to expect.
	Mismatch = "mismatch"
	TooLarge = "too_large"
)

func (r *Refusal) Error() string { return r.Text }

// Is lets a missing file be told in the usual way.
func (r *Refusal) Is(target error) bool { return target == fs.ErrNotExist && r.Cause == NotFound }

// Failed is the reply that tells of err, which may be nil.
func Failed(err error) Reply {
	if err == nil {
		return Reply{}
	}
	reply := Reply{Error: err.Error()}
	var refusal *Refusal
	switch {
	case errors.As(err, &refusal):
		reply.Cause = refusal.Cause
	case errors.Is(err, syscall.EROFS):
		reply.Cause = ReadOnly
	case errors.Is(err, syscall.EISDIR):
		reply.Cause = IsFolder
	case errors.Is(err, syscall.ENOTEMPTY):
		reply.Cause = NotEmpty
	case errors.Is(err, syscall.ENOTDIR):
		reply.Cause = NotFolder
	case errors.Is(err, fs.ErrNotExist):
		reply.Cause = NotFound
	case errors.Is(err, fs.ErrExist):
		reply.Cause = Exists
	case errors.Is(err, fs.ErrPermission):
		reply.Cause = Forbidden
	case errors.Is(err, syscall.ENOSPC):
		reply.Cause = Full
	}
	return reply
}

func (r Reply) refusal() error {
	if r.Error == "" {
		return nil
	}
	return &Refusal{r.Error, r.Code, r.Cause}
}
