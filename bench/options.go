package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"io"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/shardway/shardway/internal/localdb"
)

// A mode is how a client sends its statements.
const (
	text     = "text"
	prepared = "prepared"
)

var modes = []string{text, prepared}

// options holds the checked flags.
type options struct {
	dialects  []*dialect
	works     []*work
	modes     []string
	rounds    int
	duration  time.Duration // whole seconds, as the clients take no less
	clients   int           // 0 leaves each work its own number
	rows      int
	peers     []peer
	federated bool
	footprint bool
	queries   bool
	drivers   []driverClient
	loads     bool
	loadSizes []int
	features  *regexp.Regexp
	commands  bool
	books     []int
	profile   string // a folder
	replicationOptions
	shardway string
	out      string
}

// peer is an endpoint that somebody else runs.
type peer struct {
	name string
	localdb.Endpoint
}

func parseOptions(args []string, usage io.Writer) (o options, err error) {
	flags := flag.NewFlagSet("bench", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	dialectList := flags.String("dialect", "all", "postgres, mysql or all")
	workList := flags.String("work", "", "a `list` of works and groups with commas, or all (default table, or none with --footprint)"+describeGroups())
	modeList := flags.String("mode", "all", "text, prepared or all")
	flags.IntVar(&o.rounds, "rounds", 3, "how many times each target runs each work")
	flags.DurationVar(&o.duration, "duration", time.Second, "of one round for one target once its clients have logged in, in whole seconds")
	flags.IntVar(&o.clients, "clients", 0, "of every work but select-one (default 64, but 16 for transfer and 8 for connect)")
	flags.IntVar(&o.rows, "rows", 100_000, "in the tables that are read and updated")
	flags.StringVar(&o.shardway, "shardway", "", "the `binary` to measure (default: build one)")
	flags.StringVar(&o.out, "out", "bin/bench", "the `folder` for results.md and results.svg")
	flags.BoolVar(&o.federated, "federated", false, "also measure inserts and selects on postgres_fdw, and on Spider, which needs the package mariadb-plugin-spider")
	flags.BoolVar(&o.footprint, "footprint", false, "measure memory with idle clients and with a large result, large INSERTs, and CPU with many shards")
	flags.BoolVar(&o.loads, "load", false, "measure only shardway load, beside COPY, LOAD DATA and upserts on one server, and write load.md")
	o.loadSizes = []int{1_000_000, 10_000_000}
	flags.Func("load-rows", "a `list` of the numbers of rows to load (default 1000000,10000000)", sizes(&o.loadSizes, 2))
	flags.BoolFunc("features", "measure only some 70 kinds of statement, beside one server, and write features.md; --features=REGEXP chooses by name", o.chooseFeatures)
	flags.BoolVar(&o.commands, "commands", false, "measure only each command once, from advise to reshard, and write commands.md")
	o.books = []int{1000, 100_000, 1_000_000}
	flags.Func("books", "with --features and --commands, a `list` of the sizes of the tables (default 1000,100000,1000000)", sizes(&o.books, 100))
	o.addReplicationFlags(flags)
	flags.BoolVar(&o.queries, "queries", false, "measure only queries that span shards, at --rows and ten times as many, beside one server, postgres_fdw and Spider, and write queries.md")
	flags.BoolFunc("drivers", "measure only real drivers and frameworks, beside the pass-through proxy, and write drivers.md; --drivers=A,B chooses some", o.chooseDrivers)
	flags.StringVar(&o.profile, "profile", "", "run each work once more on shardway under Linux's perf, and write the profiles to this `folder`")
	flags.Func("peer", "also measure `NAME=URL`, where the works' tables are made and then dropped; may be repeated", o.addPeer)
	if err := flags.Parse(args); err != nil {
		if errors.Is(err, flag.ErrHelp) {
			flags.SetOutput(usage)
			flags.Usage()
		}
		return o, err
	}
	if flags.NArg() > 0 {
		return o, fmt.Errorf("%q is not a flag: see --help", flags.Arg(0))
	}
	var dialectErr, workErr, modeErr error
	o.dialects, dialectErr = choose("dialect", *dialectList, dialects)
	if *workList != "" || !o.footprint {
		o.works, workErr = choose("work", expandGroups(cmp.Or(*workList, "table")), allWorks)
	}
	o.modes, modeErr = choose("mode", *modeList, modes)
	if err := errors.Join(dialectErr, workErr, modeErr); err != nil {
		return o, err
	}
	return o, o.check()
}

func (o *options) check() error {
	switch {
	case o.rounds < 1:
		return errors.New("--rounds must be at least 1")
	case o.duration < time.Second || o.duration%time.Second != 0:
		return errors.New("--duration must be whole seconds, such as 5s")
	case o.clients < 0:
		return errors.New("--clients must be at least 1")
	case o.rows < 2:
		return errors.New("--rows must be at least 2")
	case len(o.works) > 0 && !slices.ContainsFunc(o.dialects, func(d *dialect) bool { return len(o.cells(d)) > 0 }):
		return fmt.Errorf("%s has no %s mode on %s: change --mode or --dialect", names(o.works), names(o.modes), names(o.dialects))
	}
	for _, p := range o.peers {
		if !slices.ContainsFunc(o.dialects, func(d *dialect) bool { return d.name == p.Dialect }) {
			return fmt.Errorf("the peer %s speaks %s, which --dialect leaves out", p.name, p.Dialect)
		}
	}
	return nil
}

func (o *options) chooseDrivers(list string) (err error) {
	if list == "true" {
		list = "all"
	}
	o.drivers, err = choose("driver", list, driverClients)
	return err
}

func (o *options) chooseFeatures(pattern string) (err error) {
	o.features, err = regexp.Compile(strings.TrimPrefix(pattern, "true"))
	return err
}

// sizes returns a reader of a list of numbers of rows.
func sizes(into *[]int, least int) func(string) error {
	return func(list string) error {
		*into = nil
		for item := range strings.SplitSeq(list, ",") {
			n, err := strconv.Atoi(item)
			if err != nil || n < least {
				return fmt.Errorf("%q is not a number of rows from %d on", item, least)
			}
			*into = append(*into, n)
		}
		return nil
	}
}

func describeGroups() (lines string) {
	for _, g := range groups {
		lines += fmt.Sprintf("\n%s: %s", g.name, names(g.works))
	}
	return lines
}

// expandGroups replaces each group in a list by its works.
func expandGroups(list string) string {
	items := strings.Split(list, ",")
	for _, g := range groups {
		for i := range items {
			if items[i] == g.name {
				items[i] = names(g.works)
			}
		}
	}
	return strings.Join(items, ",")
}

// choose returns the items that a list with commas names, in their own order.
func choose[T any](what, list string, all []T) (chosen []T, err error) {
	if list == "all" {
		return all, nil
	}
	wanted, known := strings.Split(list, ","), strings.Split(names(all), ",")
	for _, name := range wanted {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("there is no %s %q: use %s or all", what, name, strings.Join(known, ", "))
		}
	}
	for i, item := range all {
		if slices.Contains(wanted, known[i]) {
			chosen = append(chosen, item)
		}
	}
	return chosen, nil
}

// names prints items, with commas between.
func names[T any](items []T) string {
	all := make([]string, len(items))
	for i, item := range items {
		all[i] = fmt.Sprint(item)
	}
	return strings.Join(all, ",")
}

func (o *options) addPeer(value string) error {
	name, address, _ := strings.Cut(value, "=")
	u, err := url.Parse(address)
	if err != nil || name == "" || u.Hostname() == "" || len(u.Path) < 2 || u.User.Username() == "" || u.RawQuery != "" {
		return errors.New("write NAME=SCHEME://USER:PASSWORD@HOST:PORT/DATABASE, with no options")
	}
	i := slices.IndexFunc(dialects, func(d *dialect) bool { return d.name == u.Scheme })
	if i < 0 {
		return errors.New("the scheme must be postgres or mysql")
	}
	if slices.Contains([]string{directName, dialects[i].relay, shardwayName, dialects[i].federation.name}, name) ||
		slices.ContainsFunc(o.peers, func(p peer) bool { return p.name == name && p.Dialect == u.Scheme }) {
		return fmt.Errorf("there is already a target named %s", name)
	}
	e := localdb.Endpoint{Dialect: u.Scheme, Host: u.Host, User: u.User.Username(), Database: u.Path[1:]}
	e.Password, _ = u.User.Password()
	if u.Port() == "" {
		e.Host = net.JoinHostPort(u.Hostname(), dialects[i].port)
	}
	o.peers = append(o.peers, peer{name, e})
	return nil
}

// tls reports whether a chosen work needs TLS. No target of ours offers it otherwise.
func (o *options) tls() bool {
	return slices.ContainsFunc(o.works, func(w *work) bool { return w.tls })
}

// cells lists a dialect's chosen works in the chosen modes.
func (o *options) cells(d *dialect) (all []cell) {
	for _, w := range o.works {
		clients := w.clients
		if o.clients > 0 && clients > 1 {
			clients = o.clients
		}
		for _, mode := range o.modes {
			if w.runsOn(d) && (mode == text || !w.textOnly) {
				all = append(all, cell{work: w, mode: mode, clients: clients})
			}
		}
	}
	return all
}
