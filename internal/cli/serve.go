package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"syscall"

	"github.com/spf13/cobra"

	"belljar/internal/fleet"
	"belljar/internal/registry"
	"belljar/internal/sandbox"
	"belljar/internal/sandbox/microvm"
	"belljar/internal/server"
	"belljar/internal/server/config"
	"belljar/internal/server/logqueue"
)

type serveOptions struct{ listen, config, home string }

func serveCommand() *cobra.Command {
	var o serveOptions
	command := &cobra.Command{
		Use:   "serve",
		Short: "Run a sandbox and vetting service on this machine",
		Long: "Run a sandbox service, for `belljar sandbox` and for programs. It listens on a socket that only you\n" +
			"can use, and on TCP, which needs a token. The root token is BELLJAR_TOKEN, or is made and printed\n" +
			"at the first start. The log goes to standard error, as lines of JSON.\n\n" +
			"SIGHUP reloads the settings. SIGTERM or Ctrl-C hibernates the sandboxes, and stops.",
		Example: "  belljar serve\n  belljar serve --listen 0.0.0.0:7477 --config /etc/belljar/server.yaml",
		Args:    takes(0, 0),
		RunE:    func(*cobra.Command, []string) error { return o.serve() },
	}
	command.Flags().StringVar(&o.listen, "listen", "", "the TCP `address` (default: the settings', or "+server.DefaultAddress+")")
	command.Flags().StringVar(&o.config, "config", "", "the `file` of settings (default: server.yaml in BELLJAR_HOME, if it is there)")
	return command
}

// settings does without a file only at the start: later, one that has gone missing must not lift its limits.
func (o serveOptions) settings(atStart bool) (*config.Config, error) {
	c, err := config.Load(cmp.Or(o.config, filepath.Join(o.home, "server.yaml")))
	if atStart && o.config == "" && errors.Is(err, fs.ErrNotExist) {
		c, err = new(config.Config), nil
	}
	if err == nil && o.listen != "" {
		if c.Listen, err = config.Address(o.listen); err != nil {
			err = fmt.Errorf("--listen %w", err)
		}
	}
	return c, err
}

// shortToken is the length below which a token could be guessed.
const shortToken = 16

func (o serveOptions) serve() (err error) {
	if runtime.GOOS != "linux" {
		return fmt.Errorf("the server runs only on Linux.\n%s", sandbox.Alternatives)
	}
	// After the first signal to stop, a second one kills us. A log that nobody reads does not.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop)
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	if o.home, err = homeDir(); err != nil {
		return err
	}
	settings, err := o.settings(true)
	if err != nil {
		return err
	}
	token := strings.TrimSpace(os.Getenv("BELLJAR_TOKEN"))
	if strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return errors.New("BELLJAR_TOKEN has a space or an odd character in it; use letters and digits, or unset it to have one made")
	}
	level, queue := new(slog.LevelVar), logqueue.New(os.Stderr)
	defer queue.Close()
	log := slog.New(slog.NewJSONHandler(queue, &slog.HandlerOptions{Level: level}))
	if err := logVetting(log); err != nil {
		return err
	}
	images := new(servedImages)
	defer images.close()
	wiring, err := fleetConfig(ctx, filepath.Join(o.home, "server"), log, images)
	if err != nil {
		return err
	}
	if token != "" && len(token) < shortToken {
		log.Warn("BELLJAR_TOKEN is short enough to guess; use 16 random characters or more")
	}
	options := server.Options{
		Socket: filepath.Join(o.home, socketName), Token: token, Level: level,
		ShowToken: func(secret string) { fmt.Println("The root token, which is shown only now:", secret) },
		Fleet:     wiring,
		Vetting:   &server.Vetting{Home: o.home, Vetter: newServedVetter},
	}
	s, err := server.Open(ctx, options, settings)
	for err == nil {
		serving, served := context.WithCancel(ctx)
		var reloader sync.WaitGroup
		reloader.Go(func() { o.reload(serving, s, hangups, log) })
		err = s.Serve(serving)
		served()
		reloader.Wait()
		if !errors.Is(err, server.ErrExpelled) {
			stop()
			log.Info("stopping")
			if err = errors.Join(err, s.Close()); err == nil {
				log.Info("stopped")
			}
			return err
		}
		s, err = s.Rejoin(ctx, options)
	}
	return err
}

// fleetConfig wires up the sandboxes of a server that keeps its state in dir.
func fleetConfig(ctx context.Context, dir string, log *slog.Logger, images *servedImages) (fleet.Config, error) {
	backend, err := chosenBackend()
	if err != nil {
		return fleet.Config{}, err
	}
	if backend.accel == microvm.Emulation {
		log.Warn(emulationWarning) // Whatever the default, any pool may ask for microVMs.
	}
	forbidden, err := forbiddenAddresses()
	return fleet.Config{
		Runtimes: backend.runtimes(), Backend: backend.name, Unnamed: gvisorName, Dir: dir, Version: version(),
		Forbidden: forbidden, Log: log, Image: images.load, Env: mirrorEnv(ctx),
	}, err
}

func (o serveOptions) reload(ctx context.Context, s *server.Server, hangups <-chan os.Signal, log *slog.Logger) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-hangups:
		}
		settings, err := o.settings(false)
		if err == nil {
			err = s.Reload(settings)
		}
		if err != nil {
			log.Error("not reloaded", "error", err.Error())
		} else {
			log.Info("reloaded")
		}
	}
}

func mirrorEnv(ctx context.Context) []string {
	registries := registry.New(registry.Options{CacheDir: cacheDir()})
	defer registries.Close()
	return registries.MirrorEnv(ctx)
}
