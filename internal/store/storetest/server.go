//go:build linux

// Package storetest runs a real Postgres for tests.
package storetest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5"

	"belljar/internal/tied"
)

// nobody runs the server for root, whom Postgres refuses.
const nobody = 65534

// Options are those of a server. The zero value listens on a unix socket alone.
type Options struct {
	// Address is an IP address to listen on as well, at port 5432. All who reach it are trusted.
	Address string
	// Durable has commits wait for the disk.
	Durable bool
	// Launch starts the process, for instance in another network namespace. Its thread lives as long
	// as the server. Default: cmd.Start.
	Launch func(cmd *exec.Cmd) error
}

// Server is one Postgres, which ends with this process at the latest.
type Server struct {
	dir, bin string
	options  Options
	process  *os.Process
	ended    chan struct{}
}

// Start makes a server's files in dir, and starts it. For root, others must be able to enter dir's parents.
func Start(dir string, o Options) (*Server, error) {
	s := &Server{dir: dir, options: o}
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	if onPath, err := exec.LookPath("initdb"); err == nil {
		found = append(found, onPath)
	}
	if len(found) == 0 {
		return nil, errors.New("these tests need Postgres; install it, as `.ci/need postgres` does")
	}
	s.bin = filepath.Dir(found[len(found)-1])
	err := os.MkdirAll(dir, 0o700)
	if err == nil && os.Geteuid() == 0 {
		err = os.Chown(dir, nobody, nobody)
	}
	if err != nil {
		return nil, err
	}
	if out, err := s.command("initdb", "-D", "data", "-U", "belljar", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync").CombinedOutput(); err != nil {
		return nil, fmt.Errorf("initdb: %w: %s", err, out)
	}
	if err := os.WriteFile(filepath.Join(dir, "data", "pg_hba.conf"), []byte("local all all trust\nhost all all all trust\n"), 0o600); err != nil {
		return nil, err
	}
	return s, s.Start()
}

func (s *Server) command(name string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(s.bin, name), args...)
	cmd.Dir, cmd.SysProcAttr = s.dir, &syscall.SysProcAttr{}
	if os.Geteuid() == 0 {
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
	}
	return cmd
}

// Start starts a server that was stopped, and returns once it answers.
func (s *Server) Start() error {
	log, err := os.OpenFile(filepath.Join(s.dir, "log"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := s.command("postgres", "-D", "data", "-k", s.dir, "-h", s.options.Address, "-N", "300", "-c", "fsync="+strconv.FormatBool(s.options.Durable))
	cmd.Stdout, cmd.Stderr = log, log
	launch := s.options.Launch
	if launch == nil {
		launch = (*exec.Cmd).Start
	}
	ended, err := tied.Start(cmd, syscall.SIGQUIT, launch)
	if err != nil {
		return err
	}
	s.process, s.ended = cmd.Process, ended
	for limit := time.After(2 * time.Minute); s.Exec("postgres", "SELECT 1") != nil; {
		select {
		case <-time.After(20 * time.Millisecond):
			continue
		case <-ended:
		case <-limit:
		}
		s.Stop()
		said, _ := os.ReadFile(log.Name())
		return fmt.Errorf("postgres did not start: %s", said)
	}
	return nil
}

// Stop ends the server as a crash would. What was committed stays.
func (s *Server) Stop() {
	_ = s.process.Signal(syscall.SIGQUIT)
	<-s.ended
}

// URL is that of a database: at the server's address if it has one, and else at its socket.
func (s *Server) URL(database string) string {
	return address(cmp.Or(s.options.Address, s.dir), database)
}

// SocketURL reaches a database from any network namespace.
func (s *Server) SocketURL(database string) string { return address(s.dir, database) }

func address(host, database string) string {
	return "postgres://belljar@/" + database + "?" + url.Values{"host": {host}, "sslmode": {"disable"}}.Encode()
}

// Exec runs statements in a database. The database "postgres" is always there.
func (s *Server) Exec(database string, statements ...string) error {
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, s.SocketURL(database))
	if err != nil {
		return err
	}
	for _, statement := range statements {
		if _, err = conn.Exec(ctx, statement); err != nil {
			break
		}
	}
	return errors.Join(err, conn.Close(ctx))
}
