package move

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/shardway/shardway/internal/blueprint"
	"github.com/shardway/shardway/internal/cluster"
	"github.com/shardway/shardway/internal/config"
	"github.com/shardway/shardway/internal/refresh"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
)

const claimEntry = "claim"

// claim says that a database was empty, and that all it has since is a reshard's. Its JSON form is a
// stored format.
type claim struct {
	Cluster string   `json:"cluster"`
	Shard   string   `json:"shard"`
	From    []string `json:"from"`
	To      []string `json:"to"`
	// Before is the objects that it had.
	Before []blueprint.ID `json:"before"`
	// Schema is the fingerprint of the one that it is getting, and Late the part that waits for the switch.
	Schema string              `json:"schema,omitempty"`
	Late   []*blueprint.Object `json:"late,omitempty"`
}

// target is a database that a reshard makes a shard of.
type target struct {
	*Reshard
	blueprint.Database
	ctx    context.Context
	entry  config.Shard
	ledger refresh.Ledger
	claim  *claim // nil unless it is this reshard's
}

// targetOf returns what a description must know of a shard.
func (r *Reshard) targetOf(to config.Shard) (blueprint.Target, error) {
	connector, err := r.SQL.Connect(to.URL, r.Config.Database)
	if err != nil {
		return blueprint.Target{}, err
	}
	return blueprint.Target{Database: connector.Database(), Shard: true}, nil
}

// objects returns the schema that a target is to have. Only the first shard has all of it as it was written.
func (r *Reshard) objects(ctx context.Context, to config.Shard) (objects []*blueprint.Object, err error) {
	described, err := r.targetOf(to)
	if err != nil {
		return nil, err
	}
	first := entries(r.Config, []string{r.Server.Cluster().Pools[0].Name})[0]
	err = withSchema(ctx, r.Mirror, first.URL, described, func(d blueprint.Database) (err error) {
		objects, err = d.Objects()
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("reading the schema of shard %q: %w", first.Name, err)
	}
	if r.flow.From[0] == first && r.flow.To[0] == to {
		return objects, nil
	}
	return slices.DeleteFunc(objects, func(o *blueprint.Object) bool { return o.Kind == blueprint.Event || o.Kind == blueprint.LargeObjects }), nil
}

func fingerprint(objects []*blueprint.Object) string {
	document, _ := json.Marshal(objects) // they hold only plain values
	return fmt.Sprintf("%x", sha256.Sum256(document))
}

func (r *Reshard) withTarget(ctx context.Context, to config.Shard, do func(*target) error) error {
	described, err := r.targetOf(to)
	if err == nil {
		err = withSchema(ctx, r.Mirror, to.URL, described, func(d blueprint.Database) error {
			t := &target{Reshard: r, Database: d, ctx: ctx, entry: to, ledger: r.Mirror.Ledger(d.Conn)}
			if _, err := t.ledger.Get(claimEntry, &t.claim); err != nil {
				return err
			}
			if c := t.claim; c != nil && (c.Cluster != r.Server.Cluster().ID() || c.Shard != to.Name || !slices.Equal(c.From, r.From) || !slices.Equal(c.To, r.To)) {
				return fmt.Errorf("its database is being filled as shard %q, by another reshard or under another name. Give it an empty one", c.Shard)
			}
			return do(t)
		})
	}
	if err != nil {
		return fmt.Errorf("shard %q: %w", to.Name, err)
	}
	return nil
}

// check finds what keeps it from being a shard.
func (t *target) check() error {
	if err := t.SQL.Commit.Check(t.Conn); err != nil {
		return err
	}
	present, err := t.Objects()
	if err != nil {
		return err
	}
	if t.claim == nil {
		if err := t.checkEmpty(present); err != nil {
			return err
		}
	}
	wanted, err := t.objects(t.ctx, t.entry)
	if err != nil {
		return err
	}
	uncopied := slices.DeleteFunc(blueprint.Without(wanted, present), func(o *blueprint.Object) bool { return o.Create != nil })
	return errors.Join(lacking(uncopied), t.checkUsers())
}

func (t *target) checkEmpty(present []*blueprint.Object) error {
	if at := slices.IndexFunc(present, func(o *blueprint.Object) bool { return o.Kind == blueprint.Table }); at >= 0 {
		return fmt.Errorf("its database is not empty: it has table %s. Give it an empty one", present[at].Name)
	}
	used, err := t.Server.Cluster().IsShard(t.Conn)
	if used {
		return errors.New("its database is not empty: it has been a shard. Give it an empty one")
	}
	return err
}

func (t *target) checkUsers() error {
	const noGrant = 1044 // MySQL's, until the grants are copied
	connector, err := t.SQL.Connect(t.entry.URL, t.Config.Database)
	if err != nil {
		return err
	}
	for _, user := range slices.Sorted(maps.Keys(t.Config.Users)) {
		c, err := connector.Connect(t.ctx, shard.Login{User: user, Password: t.Config.Users[user]})
		if err == nil {
			c.Close()
		} else if e, ok := errors.AsType[*sqlerr.Error](err); !ok || e.Number != noGrant {
			return fmt.Errorf("user %q cannot log in: %w. Create it there, with the password in the file", user, err)
		}
	}
	return nil
}

func lacking(objects []*blueprint.Object) error {
	if len(objects) == 0 {
		return nil
	}
	var lines []string
	for _, o := range objects {
		lines = append(lines, o.String())
	}
	return fmt.Errorf("it lacks some of the schema:\n  %s\nGive it that by hand, or remove the cause, and run the command again", strings.Join(lines, "\n  "))
}

// begin claims it, and creates the tables. What it has of another schema goes first.
func (t *target) begin() error {
	if err := t.take(); err != nil {
		return err
	}
	wanted, err := t.objects(t.ctx, t.entry)
	if err != nil {
		return err
	}
	if t.claim.Schema != t.schema {
		if t.claim.Schema != "" && t.entry == t.flow.To[0] {
			t.Say("the schema has changed, so the copy starts anew")
		}
		if err := t.empty(); err != nil {
			return err
		}
		t.claim.Schema, t.claim.Late = t.schema, blueprint.Staged(wanted, blueprint.AtCutover)
		if err := t.ledger.Put(claimEntry, t.claim); err != nil {
			return err
		}
	}
	plan, err := t.Open(t.ctx, wanted)
	if err != nil {
		return err
	}
	return plan.BeforeRows()
}

// take stores the claim before all else, so that whatever follows can be undone.
func (t *target) take() error {
	if t.claim == nil {
		present, err := t.Objects()
		if err != nil {
			return err
		}
		if err := t.checkEmpty(present); err != nil {
			return err
		}
		t.claim = &claim{Cluster: t.Server.Cluster().ID(), Shard: t.entry.Name, From: t.From, To: t.To}
		for _, o := range present {
			t.claim.Before = append(t.claim.Before, o.ID())
		}
		if err := t.ledger.Install(); err != nil {
			return err
		}
		if err := t.ledger.Put(claimEntry, t.claim); err != nil {
			return err
		}
	}
	return t.Server.Cluster().Enlist(t.Conn, t.entry.Name)
}

// empty drops the application's objects.
func (t *target) empty() error {
	t.claim.Schema = ""
	if err := errors.Join(t.ledger.Put(claimEntry, t.claim), t.ledger.Forget()); err != nil {
		return err
	}
	return t.Drop(func(o *blueprint.Object) bool { return !slices.Contains(t.claim.Before, o.ID()) })
}

// complete creates all that comes after the rows.
func (t *target) complete() error {
	wanted, err := t.objects(t.ctx, t.entry)
	if err != nil {
		return err
	}
	plan, err := t.Open(t.ctx, wanted)
	if err != nil {
		return err
	}
	record, err := plan.AfterRows()
	if err != nil {
		return err
	}
	return lacking(blueprint.Without(record.Left, t.claim.Late))
}

// inherit gives a new first shard what the way back to a source needs.
func (t *target) inherit() error {
	first := t.Server.Cluster().Pools[0]
	err := cluster.Borrow(t.ctx, first, func(c shard.Conn) error {
		record, err := blueprint.ReadRecord(c, t.SQL.Store, t.SQL.Codec)
		if record == nil {
			return err
		}
		return record.Save(t.Conn, t.Dialect, t.SQL.Store)
	})
	if err != nil {
		return err
	}
	connector, err := t.SQL.Connect(t.entry.URL, t.Config.Database)
	if err != nil {
		return err
	}
	pool := shard.NewPool(t.entry.Name, connector)
	defer pool.Close()
	return t.Mirror.HandOver(t.ctx, pool)
}

// wake creates the triggers and events.
func (t *target) wake() error {
	if t.claim == nil {
		return errors.New("it is not the database that was filled. Restore its URL")
	}
	return t.Create(t.claim.Late)
}

// restore makes it as it was before the claim, which goes last.
func (t *target) restore() error {
	if t.claim == nil {
		return nil
	}
	if err := t.empty(); err != nil {
		return err
	}
	return t.ledger.DropAll()
}
