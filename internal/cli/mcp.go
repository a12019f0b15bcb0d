package cli

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"belljar/internal/api"
	"belljar/internal/sandbox"
	"belljar/internal/server/config"
	"belljar/internal/server/logqueue"
	"belljar/internal/server/mcp"
)

type mcpOptions struct {
	listen                string
	names, dirs, vetHosts []string
	guest                 guestOptions
	claim                 api.Claim
	idle                  api.Seconds
	most                  int
}

func mcpCommand() *cobra.Command {
	o := mcpOptions{claim: api.Claim{TTL: 300}, idle: 1800}
	command := &cobra.Command{
		Use:   "mcp",
		Short: "Give an agent sandboxes and vetting, as an MCP server",
		Long: "Give an agent sandboxes and vetting, as an MCP server on standard input and output, or over HTTP with --listen.\n" +
			"It uses the server that BELLJAR_URL names or that `belljar serve` runs here, and otherwise starts a private one.\n" +
			"Sandboxes have no network unless these flags allow hosts, and are released when their client leaves.\n\n" +
			"Over HTTP, clients send the token in BELLJAR_MCP_TOKEN, or the one that is printed at the start.",
		Example: "  claude mcp add belljar -- belljar mcp\n  belljar mcp --allow-host api.example.com\n  belljar mcp --listen 7478",
		Args:    takes(0, 0),
		RunE:    func(command *cobra.Command, _ []string) error { return o.run(command) },
	}
	flags := command.Flags()
	flags.StringVar(&o.listen, "listen", "", "serve streamable HTTP at this `address`; a port alone is on loopback")
	flags.StringArrayVar(&o.names, "server-name", nil, "with --listen, a `name` that clients reach this server by, beside localhost and its addresses")
	flags.Var(secondsFlag{&o.idle, true}, "session-timeout", "with --listen, how long a silent client keeps its sandboxes (default 30m)")
	declareLease(command, &o.claim.TTL, "how long sandboxes on another server outlive this process if it is killed (default 5m)")
	flags.StringVar(&o.claim.Pool, "pool", "", "take sandboxes from the pool with this `name`")
	declareSize(command, &o.claim.Memory, "memory", sandbox.ParseMemory, "each sandbox's memory, as a `size` like 256M (default: the pool's)")
	flags.IntVar(&o.most, "max-sandboxes", 32, "how many sandboxes one client may hold")
	flags.StringArrayVar(&o.dirs, "vet-dir", nil, "let vet read this `folder` and all below it, and no other")
	flags.StringArrayVar(&o.vetHosts, "vet-host", nil, "let vet reach this `host` or HOST:PORT, even at a private address")
	o.guest.declare(command)
	return command
}

func (o *mcpOptions) run(command *cobra.Command) (err error) {
	switch {
	case o.most < 1:
		return usage(command, "--max-sandboxes must be at least 1")
	case o.claim.TTL < 1 || o.claim.TTL.Duration() > 24*time.Hour || o.idle < 1:
		return usage(command, "--ttl must be from 1s to 24h, and --session-timeout at least 1s")
	case o.listen == "" && (len(o.names) > 0 || command.Flags().Changed("session-timeout") || command.Flags().Changed("listen")):
		return usage(command, "serving HTTP takes an address, as in --listen 7478")
	}
	if o.claim.Env, err = o.guest.variables(); err != nil {
		return err
	}
	if o.claim.Egress, err = o.guest.egress(); err != nil {
		return err
	}
	targets, err := o.targets()
	if err != nil {
		return err
	}
	// A client that has gone must not kill us before its sandboxes are released.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	ctx, stop := interruptible()
	defer stop()
	queue := logqueue.New(os.Stderr)
	defer queue.Close()
	backend := &mcpBackend{log: slog.New(slog.NewJSONHandler(queue, &slog.HandlerOptions{Level: slog.LevelWarn}))}
	if err := logVetting(backend.log); err != nil {
		return err
	}
	options := mcp.Options{
		Version: version(), Connect: backend.connect, Claim: o.claim, Most: o.most, Vet: vetHere, Targets: targets, Log: backend.log,
	}
	if o.listen == "" {
		err = mcp.ServeStdio(ctx, options, os.Stdin, os.Stdout)
	} else {
		err = o.serveHTTP(ctx, options)
	}
	return errors.Join(err, backend.close())
}

func (o *mcpOptions) serveHTTP(ctx context.Context, options mcp.Options) error {
	address, err := config.Address(o.listen)
	if err != nil {
		return fmt.Errorf("--listen %w", err)
	}
	door := mcp.Door{Token: strings.TrimSpace(os.Getenv("BELLJAR_MCP_TOKEN")), Idle: o.idle.Duration()}
	if door.Token != "" && (len(door.Token) < shortToken || strings.ContainsFunc(door.Token, func(r rune) bool { return r <= ' ' || r > '~' })) {
		return errors.New("BELLJAR_MCP_TOKEN is short or has an odd character in it; use 16 letters and digits or more, or unset it to have one made")
	}
	host, _, _ := net.SplitHostPort(address)
	for _, name := range append(o.names, host) {
		if name != "" {
			door.Names = append(door.Names, strings.ToLower(name))
		}
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return fmt.Errorf("cannot listen: %w; give another address with --listen", err)
	}
	if door.Token == "" {
		door.Token = rand.Text()
		fmt.Fprintln(os.Stderr, "The token for this run:", door.Token)
	}
	if at, ok := listener.Addr().(*net.TCPAddr); ok && !at.IP.IsLoopback() {
		fmt.Fprintln(os.Stderr, "The token and all data cross the network unencrypted; put a proxy with TLS in front.")
	}
	fmt.Fprintf(os.Stderr, "Listening on http://%s%s\n", listener.Addr(), mcp.Path)
	return mcp.ServeHTTP(ctx, options, listener, door)
}

// targets trusts a model on stdio with more than a caller over HTTP: it already works for this user, on this machine.
func (o *mcpOptions) targets() (t mcp.Targets, err error) {
	for _, dir := range o.dirs {
		if dir, err = filepath.Abs(dir); err == nil {
			dir, err = filepath.EvalSymlinks(dir)
		}
		if err != nil {
			return t, fmt.Errorf("--vet-dir: %w; name a folder that is there", err)
		}
		t.Folders = append(t.Folders, dir)
	}
	for _, host := range o.vetHosts {
		if host == "" || strings.ContainsAny(host, "/*@ ") {
			return t, fmt.Errorf("--vet-host %.80q is not a host; write it like localhost:3000, with no scheme or wildcard", host)
		}
		t.Hosts = append(t.Hosts, strings.ToLower(host))
	}
	if t.Public = o.listen == ""; t.Public && len(o.dirs) == 0 {
		t.Local = looksVettable
	}
	return t, nil
}

// looksVettable says whether a path is an archive or a package's folder, or lies in the project that we were started in.
// A folder that holds the user's home or belljar's state is none of these, whatever is in it.
func looksVettable(path string) bool {
	home, _ := os.UserHomeDir()
	state, _ := homeDir()
	here, _ := os.Getwd()
	holds := func(outer, inner string) bool {
		outer, outerErr := filepath.EvalSymlinks(outer)
		inner, innerErr := filepath.EvalSymlinks(inner)
		rest, err := filepath.Rel(outer, inner)
		return errors.Join(outerErr, innerErr, err) == nil && filepath.IsLocal(rest)
	}
	if holds(path, home) || holds(path, state) || holds(state, path) {
		return false
	}
	switch strings.ToLower(filepath.Ext(path)) {
	case ".tgz", ".gz", ".tar", ".zip", ".whl", ".mcpb", ".dxt", ".crate":
		return true
	}
	return manifestOf(path) != "" || holds(here, path) && !holds(here, home) && here != filepath.Dir(here)
}
