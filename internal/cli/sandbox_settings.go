package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"belljar/client"
	"belljar/internal/api"
	"belljar/internal/sandbox"
	"belljar/internal/server/config"
)

// setCommand adds a thing, or changes only what its flags name.
func setCommand(short string, put func(ctx context.Context, c *client.Client, name string, changed func(flag string) bool) error) *cobra.Command {
	command := &cobra.Command{Use: "set NAME", Aliases: []string{"add", "create"}, Short: short, Args: takes(1, 1)}
	command.RunE = served(func(ctx context.Context, c *client.Client, args []string) error {
		return put(ctx, c, args[0], command.Flags().Changed)
	})
	return command
}

func layOver[T any](changed bool, old *T, value T) {
	if changed {
		*old = value
	}
}

// ceilingOptions are the flags for the most that a pool's or a tenant's sandboxes may reach.
type ceilingOptions struct {
	api.Ceiling
	sealed, open bool
}

func (o *ceilingOptions) declare(command *cobra.Command) {
	flags := command.Flags()
	flags.StringArrayVar(&o.Hosts, "allow-host", nil, "a host that its sandboxes may reach, in place of the old ones: `[METHODS ]HOST[:PORTS]`")
	flags.StringArrayVar(&o.Private, "allow-private", nil, "like --allow-host, for an exact `host` that may have a private address")
	flags.BoolVar(&o.sealed, "no-network", false, "let its sandboxes reach nothing")
	flags.BoolVar(&o.open, "no-ceiling", false, "take away its list of hosts")
}

func (o *ceilingOptions) layOver(old **api.Ceiling) error {
	listed := len(o.Hosts)+len(o.Private) > 0
	if listed && (o.sealed || o.open) || o.sealed && o.open {
		return errors.New("give only one of hosts, --no-network and --no-ceiling")
	}
	layOver(listed || o.sealed, old, &o.Ceiling)
	layOver(o.open, old, nil)
	return nil
}

func poolCommand() *cobra.Command {
	var given api.Pool
	var ceiling ceilingOptions
	set := setCommand("Add a pool, or retune one", func(ctx context.Context, c *client.Client, name string, changed func(string) bool) error {
		pools, err := c.Pools(ctx)
		if err != nil {
			return err
		}
		p := api.Pool{Name: name}
		if i := slices.IndexFunc(pools, func(p api.PoolStatus) bool { return p.Name == name }); i >= 0 {
			p = pools[i].Pool
		}
		// A template stands in place of an image and a size.
		if given.Template != "" {
			p.Image, p.Memory, p.CPUs = "", 0, 0
		}
		layOver(given.Image != "", &p.Template, "")
		if strings.HasPrefix(given.Image, ".") {
			given.Image, _ = filepath.Abs(given.Image) // The server works in another folder.
		}
		layOver(changed("image"), &p.Image, given.Image)
		layOver(changed("template"), &p.Template, given.Template)
		layOver(changed("backend"), &p.Backend, given.Backend)
		layOver(changed("network"), &p.Network, given.Network)
		layOver(changed("memory"), &p.Memory, given.Memory)
		layOver(changed("cpus"), &p.CPUs, given.CPUs)
		layOver(changed("warm"), &p.Warm, given.Warm)
		layOver(changed("warmup"), &p.Warmup, given.Warmup)
		layOver(changed("idle"), &p.Idle, given.Idle)
		if err = ceiling.layOver(&p.Egress); err == nil {
			_, err = c.PutPool(ctx, p)
		}
		return err
	})
	flags := set.Flags()
	flags.StringVar(&given.Image, "image", "", "host, or a container image: a `reference`, or an archive on the server's machine")
	flags.StringVar(&given.Template, "template", "", "the `name` of one of root's templates, in place of an image")
	flags.StringVar(&given.Backend, "backend", "", "the `name` of its back end: gvisor or microvm (default: the server's)")
	flags.StringVar((*string)(&given.Network), "network", "", "the `kind` of network: gateway, or none for no NIC at all")
	declareSize(set, &given.Memory, "memory", sandbox.ParseMemory, "each sandbox's memory, as a `size` like 256M")
	flags.IntVar(&given.CPUs, "cpus", 0, "how many CPUs each may use; 0 is all")
	flags.IntVar(&given.Warm, "warm", 0, "how many sandboxes to keep ready")
	flags.StringVar(&given.Warmup, "warmup", "", "a shell `command` that runs once, before the snapshot that sandboxes are cloned from")
	declareIdle(set, &given.Idle)
	ceiling.declare(set)

	return plural(collection("pool", "List, retune and remove pools", func(use string) *cobra.Command {
		return listing(use, "List pools", (*client.Client).Pools, "NAME FROM MEMORY READY HOSTS ERROR", func(p api.PoolStatus) []string {
			from := cmp.Or(ifSet(p.Template, "template "+p.Template), p.Image, "host") + ifSet(p.Backend, " on "+p.Backend)
			reach := cmp.Or(ifSet(p.Network == api.NetworkNone, "no network"), reachText(p.Egress))
			return []string{p.Name, from, ifSet(p.Template == "", sizeText(cmp.Or(p.Memory, sandbox.DefaultMemory))), fmt.Sprintf("%d of %d", p.Ready, p.Warm), reach, p.Error}
		})
	}, set, forEach("rm NAME...", "Undo `set`: a pool is again as the server's settings have it, or gone", (*client.Client).DeletePool)))
}

func tenantCommand() *cobra.Command {
	var given api.Tenant
	var ceiling ceilingOptions
	set := setCommand("Add a tenant, or change one", func(ctx context.Context, c *client.Client, name string, changed func(string) bool) error {
		tenants, err := c.Tenants(ctx)
		if err != nil {
			return err
		}
		t := api.Tenant{Name: name}
		if i := slices.IndexFunc(tenants, func(t api.TenantStatus) bool { return t.Name == name }); i >= 0 {
			t = tenants[i].Tenant
		}
		layOver(changed("sandboxes"), &t.Quota.Sandboxes, given.Quota.Sandboxes)
		layOver(changed("memory"), &t.Quota.Memory, given.Quota.Memory)
		layOver(changed("snapshots"), &t.Quota.Snapshots, given.Quota.Snapshots)
		layOver(changed("disk"), &t.Quota.Disk, given.Quota.Disk)
		layOver(changed("pool"), &t.Pools, given.Pools)
		layOver(changed("volume"), &t.Volumes, given.Volumes)
		layOver(changed("host-image"), &t.HostImage, given.HostImage)
		if err = ceiling.layOver(&t.Egress); err == nil {
			_, err = c.PutTenant(ctx, t)
		}
		return err
	})
	flags := set.Flags()
	flags.IntVar(&given.Quota.Sandboxes, "sandboxes", 0, "the most sandboxes, running or hibernated; 0 is no limit")
	declareSize(set, &given.Quota.Memory, "memory", config.Limit, "the most memory of its running sandboxes, as a `size` like 8G; 0 is no limit")
	flags.IntVar(&given.Quota.Snapshots, "snapshots", 0, "the most checkpoints and templates; 0 is no limit")
	declareSize(set, &given.Quota.Disk, "disk", config.Limit, "the most disk for those and its hibernated sandboxes, as a `size`; 0 is no limit")
	flags.StringSliceVar(&given.Pools, "pool", nil, "the `names` of the pools that it may use (default: all)")
	flags.StringSliceVar(&given.Volumes, "volume", nil, "the `names` of the volumes that it may attach (default: none)")
	flags.BoolVar(&given.HostImage, "host-image", false, "let it use the host image, which shows the programs of the server's machine")
	ceiling.declare(set)

	return plural(collection("tenant", "List, add, change and remove tenants", func(use string) *cobra.Command {
		return listing(use, "List tenants", (*client.Client).Tenants, "NAME SANDBOXES MEMORY SNAPSHOTS DISK HOSTS", func(t api.TenantStatus) []string {
			sandboxes, memory, snapshots, disk := outOf(t.Used, t.Quota)
			return []string{t.Name, sandboxes, memory, snapshots, disk, reachText(t.Egress)}
		})
	}, set, forEach("rm NAME...", "Remove tenants, with their tokens, sandboxes, checkpoints and templates", (*client.Client).RemoveTenant)))
}

func reachText(c *api.Ceiling) string {
	if c == nil {
		return ""
	}
	all := slices.Concat(c.Hosts, c.Private)
	return strings.Join(all, ", ") + ifSet(len(all) == 0, "none")
}
