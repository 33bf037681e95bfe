package parse

import (
	"slices"
	"strings"

	"github.com/shardway/shardway/internal/query"
)

func (p *parser) set(s *query.Statement) {
	p.pos++
	s.Kind = query.Set
	if p.mysql {
		p.mysqlSet(s)
	} else {
		p.postgresSet(s)
	}
}

func addSettings(s *query.Statement, scope query.Setting, names ...string) {
	for _, name := range names {
		scope.Name = name
		s.Settings = append(s.Settings, scope)
	}
}

// transactionDefaults parses the options that a session's transactions are to have, and adds the
// variables that it thereby sets.
func (p *parser) transactionDefaults(s *query.Statement, scope query.Setting, prefix string) {
	deferral := p.modes(&s.Transaction)
	if s.Transaction.Isolation != "" {
		addSettings(s, scope, prefix+"transaction_isolation")
	}
	if s.Transaction.ReadOnly || s.Transaction.ReadWrite {
		addSettings(s, scope, prefix+"transaction_read_only")
	}
	if deferral {
		addSettings(s, scope, prefix+"transaction_deferrable")
	}
}

var isolations = []query.Isolation{query.ReadCommitted, query.RepeatableRead, query.Serializable}

func (p *parser) postgresSet(s *query.Statement) {
	var scope query.Setting
	if !p.t.IsAny(p.pos+1, "AUTHORIZATION", "CHARACTERISTICS", ".") {
		scope.Local = p.is("LOCAL")
		p.acceptAny("LOCAL", "SESSION")
	}
	switch plain := p.t.IsAny(p.pos+1, ".", "=", "TO"); {
	case p.accept("TRANSACTION", "SNAPSHOT"):
		if s.Kind, s.Name = query.SetTransaction, "SNAPSHOT"; p.kind() != query.StringToken || p.pos+1 != p.end {
			p.unexpected()
		}
	case !plain && p.accept("TRANSACTION"):
		s.Kind = query.SetTransaction
		p.modes(&s.Transaction)
	case plain && p.is("TRANSACTION_ISOLATION") && p.pos+3 == p.end && slices.Contains(isolations, query.Isolation(strings.ToUpper(p.t.Name(p.pos+2)))):
		s.Kind, s.Transaction.Isolation = query.SetTransaction, query.Isolation(strings.ToUpper(p.t.Name(p.pos+2)))
	case !plain && p.accept("CONSTRAINTS"):
		s.Kind = query.SetConstraints
	case p.accept("SESSION", "CHARACTERISTICS", "AS", "TRANSACTION"):
		p.transactionDefaults(s, scope, "default_")
	case !plain && p.accept("NAMES"):
		addSettings(s, scope, "client_encoding")
	case !plain && p.accept("SCHEMA"):
		addSettings(s, scope, "search_path")
	case p.accept("XML", "OPTION"):
		addSettings(s, scope, "xmloption")
	default:
		addSettings(s, scope, p.postgresSetting()...)
	}
	p.pos = p.end // the values are constants
}

// postgresSetting parses a name that both SET and RESET take, and returns the variables it sets.
func (p *parser) postgresSetting() []string {
	switch {
	case p.accept("TIME", "ZONE"):
		return []string{"timezone"}
	case p.accept("SESSION", "AUTHORIZATION") || p.accept("SESSION_AUTHORIZATION"):
		return []string{"session_authorization", "role"}
	case p.accept("TRANSACTION", "ISOLATION", "LEVEL"):
		return []string{"transaction_isolation"}
	}
	return []string{p.settingName()}
}

func (p *parser) settingName() string {
	parts := []string{p.lower(p.label())}
	for p.accept(".") {
		parts = append(parts, p.lower(p.label()))
	}
	return strings.Join(parts, ".")
}

func (p *parser) reset(s *query.Statement) {
	if p.mysql {
		p.scanRest()
		return
	}
	p.pos++
	if s.Kind = query.Set; p.accept("ALL") {
		addSettings(s, query.Setting{}, "*")
	} else {
		addSettings(s, query.Setting{}, p.postgresSetting()...)
	}
}

func (p *parser) mysqlSet(s *query.Statement) {
	switch {
	case p.is("STATEMENT", "PASSWORD", "DEFAULT", "RESOURCE"):
		s.Kind = query.Other
		p.scanRest()
	case p.accept("TRANSACTION"):
		s.Kind = query.SetTransaction
		p.modes(&s.Transaction)
	case p.is("SESSION", "LOCAL", "GLOBAL", "PERSIST") && p.t.Is(p.pos+1, "TRANSACTION"):
		scope := query.Setting{Global: p.is("GLOBAL", "PERSIST")}
		p.pos += 2
		p.transactionDefaults(s, scope, "")
	default:
		global := false // a scope holds until the next one
		p.each(func() {
			if p.is("SESSION", "LOCAL", "GLOBAL", "PERSIST", "PERSIST_ONLY") {
				global = !p.is("SESSION", "LOCAL")
				p.pos++
			}
			p.mysqlSetting(s, global)
		})
	}
}

func (p *parser) mysqlSetting(s *query.Statement, global bool) {
	setting := query.Setting{Global: global}
	switch {
	case p.acceptAny("NAMES", "CHARSET") || p.accept("CHARACTER", "SET") || p.accept("CHAR", "SET"):
		if p.labelOrString(); p.accept("COLLATE") {
			p.labelOrString()
		}
		addSettings(s, query.Setting{},
			"character_set_client", "character_set_connection", "character_set_results", "collation_connection")
		return
	case p.accept("ROLE"):
		p.labelOrString()
		if !p.t.Syntax.MariaDB { // a list of accounts
			p.pos = p.end
		}
		addSettings(s, query.Setting{}, "role")
		return
	case p.is("PASSWORD"):
		p.unexpected()
	case p.kind() == query.VariableToken:
		name, scope := p.variableName(p.pos)
		p.pos++
		setting.Name = strings.TrimPrefix(name, "@@")
		setting.Global = scope != "" && scope != "session" && scope != "local"
		setting.Next = scope == "" && slices.Contains([]string{"@@transaction_isolation", "@@transaction_read_only", "@@tx_isolation", "@@tx_read_only"}, name)
	default:
		setting.Name = p.settingName()
	}
	p.expectAny("=", ":=")
	if start := p.pos; p.is("ON", "ALL", "BINARY") && (p.pos+1 == p.end || p.t.Is(p.pos+1, ",")) {
		p.pos++
		setting.Value = p.node(query.Opaque, start, p.lower(start))
	} else {
		setting.Value = p.expr()
	}
	s.Settings = append(s.Settings, setting)
}
