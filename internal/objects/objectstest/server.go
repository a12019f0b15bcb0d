// Package objectstest runs a real S3 server, SeaweedFS, for tests.
package objectstest

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"belljar/internal/objects"
	"belljar/internal/tied"
)

const (
	bucketName = "belljar"
	// The keys are the same for all servers, since a process has one environment.
	accessKey = "belljar-test"
	secretKey = "only-for-tests" //nolint:gosec // It guards nothing.
	patience  = 2 * time.Minute
)

// Options are for a server of a test's own.
type Options struct {
	// Address is where it serves S3. Default: 127.0.0.1. Its inner ports stay on loopback.
	Address string
	// Port defaults to a free one.
	Port int
	// Prefix is a command that becomes the server, such as nsenter with its options.
	Prefix []string
	// Dial reaches Address, for a caller in another network namespace. Default: directly.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
}

// Server is a SeaweedFS with one bucket. It ends with the process that started it.
type Server struct {
	// Settings name its bucket.
	Settings objects.Settings

	dir     string
	options Options
	base    int
	cmd     *exec.Cmd
	ended   chan struct{}
}

// Env holds the keys of every Server.
func Env() []string {
	return []string{"AWS_ACCESS_KEY_ID=" + accessKey, "AWS_SECRET_ACCESS_KEY=" + secretKey, "AWS_SESSION_TOKEN="}
}

// Start returns once the bucket takes objects. dir holds the data, and the log in weed.log.
func Start(dir string, o Options) (*Server, error) {
	o.Address = cmp.Or(o.Address, "127.0.0.1")
	s := &Server{dir: dir, options: o}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	err := s.Start()
	// Another program may have taken a port between our look and the server's start.
	for tries := 0; errors.Is(err, errEnded) && tries < 3; tries++ {
		s.options = o
		err = s.Start()
	}
	return s, err
}

var errEnded = errors.New("SeaweedFS ended")

// Start starts a stopped server again, with its data and its address.
func (s *Server) Start() error {
	weed, err := program()
	if err != nil {
		return err
	}
	if s.base, err = freePorts(); err != nil {
		return err
	}
	s.options.Port = cmp.Or(s.options.Port, s.base+len(parts())-1)
	address := net.JoinHostPort(s.options.Address, strconv.Itoa(s.options.Port))
	s.Settings = objects.Settings{Endpoint: "http://" + address, Bucket: bucketName}
	argv := slices.Concat(s.options.Prefix, []string{
		weed, "-logtostderr", "server", "-dir=.", "-ip=127.0.0.1", "-master.peers=none",
		"-master.telemetry=false", "-master.telemetry.url=", "-master.volumeSizeLimitMB=256", "-volume.max=200", "-volume.minFreeSpace=64MiB",
		"-filer", "-filer.localSocket=filer.sock", "-s3", "-s3.localSocket=s3.sock", "-s3.iam=false", "-s3.port.iceberg=0",
		"-s3.ip.bind=" + s.options.Address, fmt.Sprint("-s3.port=", s.options.Port),
	})
	for i, part := range parts() {
		if argv = append(argv, fmt.Sprintf("-%s.port.grpc=%d", part, s.base+i+grpcOffset)); part != "s3" {
			argv = append(argv, fmt.Sprintf("-%s.port=%d", part, s.base+i))
		}
	}
	log, err := os.Create(filepath.Join(s.dir, "weed.log"))
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := exec.Command(argv[0], argv[1:]...) //nolint:noctx // Stop ends it.
	cmd.Dir, cmd.Stdout, cmd.Stderr = s.dir, log, log
	cmd.Env = append(Env(), "PATH="+os.Getenv("PATH"), "HOME="+s.dir, "WEED_MASTER_VOLUME_GROWTH_COPY_1=1")
	ended, err := tied.Start(cmd, syscall.SIGKILL, (*exec.Cmd).Start)
	if err != nil {
		return err
	}
	s.cmd, s.ended = cmd, ended
	if err := s.await(address); err != nil {
		s.Stop()
		logged, _ := os.ReadFile(log.Name())
		return fmt.Errorf("%w; its log ends:\n%s", err, logged[max(0, len(logged)-2000):])
	}
	return nil
}

func (s *Server) await(address string) error {
	transport := &http.Transport{DialContext: s.options.Dial}
	defer transport.CloseIdleConnections()
	client, err := minio.New(address, &minio.Options{
		Creds: credentials.NewStaticV4(accessKey, secretKey, ""), Region: "us-east-1", Transport: transport, MaxRetries: 1,
	})
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	// Some versions take one object, and then none for a while.
	for taken := 0; ; {
		_ = client.MakeBucket(ctx, bucketName, minio.MakeBucketOptions{}) // It may be there already.
		if _, err = client.PutObject(ctx, bucketName, "ready", bytes.NewReader([]byte{1}), 1, minio.PutObjectOptions{}); err == nil {
			if taken++; taken == 2 {
				return nil
			}
		}
		select {
		case <-s.ended:
			return errEnded
		case <-ctx.Done():
			return fmt.Errorf("SeaweedFS did not start: %w", err)
		case <-time.After(50 * time.Millisecond):
		}
	}
}

// Stop kills the server, if it runs, and keeps its data.
func (s *Server) Stop() {
	if s.cmd != nil {
		_ = s.cmd.Process.Kill() // It may have ended by itself.
		<-s.ended
		s.cmd = nil
		for i, part := range parts() {
			_ = os.Remove(fmt.Sprintf("/tmp/seaweedfs-%s-grpc-%d.sock", part, s.base+i+grpcOffset)) // No option moves these.
		}
	}
}

// parts each have a port, and another for gRPC, which the others take to be grpcOffset above it.
func parts() []string { return []string{"master", "volume", "filer", "s3"} }

const grpcOffset = 10000

// freePorts returns the first of a run of ports. They lie below those that the kernel hands out.
func freePorts() (base int, err error) {
	for range 100 {
		base, err = 12000+rand.N(10000), nil //nolint:gosec // It need only differ.
		for i := 0; i < 2*len(parts()) && err == nil; i++ {
			var l net.Listener
			if l, err = new(net.ListenConfig).Listen(context.Background(), "tcp", fmt.Sprint("127.0.0.1:", base+i/2+i%2*grpcOffset)); err == nil {
				err = l.Close()
			}
		}
		if err == nil {
			break
		}
	}
	return base, err
}

// program finds weed on PATH, or has the repository's script install it.
func program() (string, error) {
	if weed, err := exec.LookPath("weed"); err == nil {
		return filepath.Abs(weed)
	}
	dir, err := os.Getwd()
	for ; err == nil && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		script := filepath.Join(dir, ".ci", "seaweedfs")
		if _, err := os.Stat(script); err == nil {
			cmd := exec.CommandContext(context.Background(), script)
			cmd.Stderr = os.Stderr
			out, err := cmd.Output()
			return strings.TrimSpace(string(out)), err
		}
	}
	return "", errors.New("the tests need SeaweedFS; put its program, weed, on PATH")
}
