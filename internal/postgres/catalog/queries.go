package catalog

import "github.com/shardway/shardway/internal/schema"

// plainSettings makes names, types and constants come out qualified and in forms that any session
// reads alike.
const plainSettings = `SELECT pg_catalog.set_config(name, value, true) FROM (VALUES
	('search_path', 'pg_catalog, pg_temp'), ('client_encoding', 'UTF8'), ('standard_conforming_strings', 'on'),
	('quote_all_identifiers', 'off'), ('DateStyle', 'ISO'), ('IntervalStyle', 'iso_8601'), ('TimeZone', 'UTC'),
	('extra_float_digits', '1'), ('bytea_output', 'hex'), ('statement_timeout', '0'), ('jit', 'off'),
	('max_parallel_workers_per_gather', '0'), ('enable_seqscan', 'on'), ('enable_indexscan', 'on')) s (name, value)`

// ours holds for the namespace n of the application's objects. Only the system's start with pg_.
const ours = `n.nspname !~ '^pg_' AND n.nspname NOT IN ('information_schema', 'shardway')`

// OwnTables is a FROM clause for the application's tables and partitions, as c in namespace n. They
// are those that are captured, and that a fence covers.
const OwnTables = `pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace AND c.relkind IN ('r', 'p') AND ` + ours + `
	AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype = 'e')`

// firstOID is above the objects that the system has from the start.
const firstOID = `16384`

// callsOf spells, as calls, the application's functions that an object uses. Unlike printing the
// object's expression, it does not wait for a lock on its table.
func callsOf(class, object string) string {
	return `(SELECT string_agg(quote_ident(f.proname) || '();', ' ') FROM pg_depend d
		LEFT JOIN pg_operator o ON d.refclassid = 'pg_operator'::regclass AND o.oid = d.refobjid
		JOIN pg_proc f ON f.oid = CASE d.refclassid WHEN 'pg_proc'::regclass THEN d.refobjid ELSE o.oprcode END
		WHERE d.classid = '` + class + `'::regclass AND d.objid = ` + object + `)`
}

var typesSQL = `SELECT t.oid, t.typbasetype, t.typname, t.typtypmod, t.typnotnull, pg_get_expr(t.typdefaultbin, 0),
	(SELECT json_agg(enumlabel ORDER BY enumsortorder) FROM pg_enum WHERE enumtypid = t.oid),
	(SELECT string_agg(` + callsOf("pg_constraint", "k.oid") + `, ' ') FROM pg_constraint k WHERE k.contypid = t.oid),
	(SELECT typname FROM pg_type WHERE oid = t.typbasetype)
	FROM pg_type t WHERE t.typtype IN ('d', 'e')`

const sequencesSQL = `SELECT c.oid, n.nspname, c.relname, s.seqincrement, s.seqmax, c.oid::regclass::text, d.refobjid, d.refobjsubid
	FROM pg_sequence s JOIN pg_class c ON c.oid = s.seqrelid JOIN pg_namespace n ON n.oid = c.relnamespace
	LEFT JOIN pg_depend d ON d.classid = 'pg_class'::regclass AND d.objid = c.oid AND d.deptype = 'i'
	WHERE ` + ours

const tablesSQL = `SELECT c.oid, n.nspname, c.relname, c.relkind, c.relrowsecurity,
	c.oid IN (SELECT conrelid FROM pg_constraint WHERE condeferrable),
	c.oid IN (SELECT conrelid FROM pg_constraint WHERE contype = 'c' AND cardinality(conkey) > 1)
	FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
	WHERE c.oid >= ` + firstOID + ` AND c.relkind IN ('r', 'p', 'f', 'v', 'm') AND ` + ours

const columnsSQL = `SELECT a.attrelid, a.attnum, a.attname, a.atttypid, format_type(a.atttypid, a.atttypmod), t.typname,
	a.atttypmod, coalesce(l.collisdeterministic, true), a.attnotnull, a.attidentity, a.attgenerated <> '',
	CASE WHEN a.atthasdef AND a.attgenerated = '' THEN
		(SELECT pg_get_expr(adbin, 0) FROM pg_attrdef WHERE adrelid = a.attrelid AND adnum = a.attnum) END
	FROM pg_attribute a JOIN pg_class c ON c.oid = a.attrelid JOIN pg_type t ON t.oid = a.atttypid
	LEFT JOIN pg_collation l ON l.oid = a.attcollation
	WHERE a.attrelid >= ` + firstOID + ` AND a.attnum > 0 AND NOT a.attisdropped AND c.relkind IN ('r', 'p', 'f', 'v', 'm')
	ORDER BY a.attrelid, a.attnum`

const parentsSQL = `SELECT inhrelid, inhparent FROM pg_inherits ORDER BY inhrelid, inhseqno`

// An index that is ready but not valid rejects new duplicates, and may hold old ones.
const keysSQL = `SELECT i.indrelid, c.relname, array_to_string((i.indkey::int2[])[0:i.indnkeyatts - 1], ' '),
	i.indisprimary, NOT i.indimmediate, i.indnullsnotdistinct,
	i.indisexclusion OR NOT i.indisvalid OR i.indexprs IS NOT NULL OR i.indpred IS NOT NULL OR (
		SELECT bool_or(NOT o.opcdefault AND (o.opcname NOT LIKE '%pattern_ops' OR a.atttypid >= ` + firstOID + `)
			OR i.indcollation[k] <> a.attcollation AND (SELECT bool_or(NOT collisdeterministic) FROM pg_collation
				WHERE oid IN (i.indcollation[k], a.attcollation)))
		FROM generate_series(0, i.indnkeyatts - 1) k, pg_attribute a, pg_opclass o
		WHERE a.attrelid = i.indrelid AND a.attnum = i.indkey[k] AND o.oid = i.indclass[k]),
	c.relispartition, c.oid
	FROM pg_index i JOIN pg_class c ON c.oid = i.indexrelid
	WHERE i.indrelid >= ` + firstOID + ` AND c.relnamespace <> 'pg_toast'::regnamespace
		AND (i.indisunique OR i.indisexclusion) AND i.indisready AND i.indislive
	ORDER BY i.indexrelid`

// A foreign key that is NOT ENFORCED has no triggers; one of partitioned tables has copies.
const foreignKeysSQL = `SELECT k.conrelid, k.confrelid, k.conname, array_to_string(k.conkey, ' '), array_to_string(k.confkey, ' '),
	k.confdeltype, k.confupdtype, k.condeferrable, k.condeferred,
	k.confmatchtype = 'f', NOT k.convalidated, array_to_string(k.confdelsetcols, ' '),
	EXISTS (SELECT FROM pg_trigger WHERE tgconstraint = k.oid AND tgrelid = k.conrelid AND tgenabled IN ('D', 'R'))
	FROM pg_constraint k WHERE k.contype = 'f' AND k.conparentid = 0 AND k.oid IN (SELECT tgconstraint FROM pg_trigger)
	ORDER BY k.oid`

var codeSQL = `SELECT r.ev_class, 'view', c.relname, pg_get_viewdef(r.ev_class)
	FROM pg_rewrite r JOIN pg_class c ON c.oid = r.ev_class JOIN pg_namespace n ON n.oid = c.relnamespace
	WHERE r.ev_class >= ` + firstOID + ` AND r.ev_type = '1' AND ` + ours + `
	UNION ALL SELECT ev_class, 'rule', rulename, substr(def, strpos(def, target) + length(target))
	FROM pg_rewrite, pg_get_ruledef(oid) def, concat(' TO ', ev_class::regclass) target
	WHERE ev_class >= ` + firstOID + ` AND ev_type <> '1' AND ev_enabled <> 'D'
	UNION ALL SELECT p.polrelid, 'policy', p.polname,
		concat_ws(';', pg_get_expr(p.polqual, p.polrelid), pg_get_expr(p.polwithcheck, p.polrelid))
	FROM pg_policy p JOIN pg_class c ON c.oid = p.polrelid WHERE c.relrowsecurity
	UNION ALL SELECT k.conrelid, 'check', k.conname, ` + callsOf("pg_constraint", "k.oid") + `
	FROM pg_constraint k WHERE k.contype = 'c' AND k.conrelid >= ` + firstOID + `
	UNION ALL SELECT a.adrelid, 'check', 'of a generated column', ` + callsOf("pg_attrdef", "a.oid") + `
	FROM pg_attrdef a JOIN pg_attribute t ON t.attrelid = a.adrelid AND t.attnum = a.adnum WHERE t.attgenerated <> ''
	UNION ALL SELECT i.indrelid, 'check', i.indexrelid::regclass::text, ` + callsOf("pg_class", "i.indexrelid") + `
	FROM pg_index i WHERE i.indrelid >= ` + firstOID + ` AND (i.indexprs IS NOT NULL OR i.indpred IS NOT NULL)
	ORDER BY 1, 2, 3`

// impliedSQL gives the calls that an operator, or the name of a type in a cast, stands for.
var impliedSQL = `SELECT o.oprname, quote_ident(p.proname) || '();' FROM pg_operator o JOIN pg_proc p ON p.oid = o.oprcode
	JOIN pg_language l ON l.oid = p.prolang WHERE o.oid >= ` + firstOID + ` AND ` + hasSource + `
	UNION ALL SELECT '` + schema.TypePrefix + `' || n, quote_ident(p.proname) || '();' FROM pg_cast k JOIN pg_proc p ON p.oid = k.castfunc
	JOIN pg_language l ON l.oid = p.prolang JOIN pg_type t ON t.oid = k.casttarget,
	unnest(ARRAY[t.typname::text, format_type(t.oid, NULL), CASE t.typname WHEN 'int4' THEN 'int' END]) n
	WHERE k.oid >= ` + firstOID + ` AND n IS NOT NULL AND ` + hasSource + `
	UNION ALL SELECT '` + schema.TypePrefix + `' || t.typname, ` + callsOf("pg_constraint", "k.oid") + `
	FROM pg_constraint k JOIN pg_type t ON t.oid = k.contypid WHERE k.oid >= ` + firstOID

// castsSQL gives the tables, types and routines that can hold a value of either type of an implicit
// cast, in arrays, domains and rows too. Any table can, if both types are the system's.
var castsSQL = `WITH RECURSIVE casts AS (SELECT castsource, casttarget, quote_ident(p.proname) || '();' AS call,
		format('%s AS %s', castsource::regtype, casttarget::regtype) AS name
		FROM pg_cast k JOIN pg_proc p ON p.oid = k.castfunc JOIN pg_language l ON l.oid = p.prolang
		WHERE k.oid >= ` + firstOID + ` AND k.castcontext <> 'e' AND ` + hasSource + `),
	holders (type, name, call) AS (
		SELECT type, name, call FROM casts, unnest(ARRAY[castsource, casttarget]) type WHERE type >= ` + firstOID + `
		UNION SELECT coalesce(c.reltype, d.objid), name, call FROM holders
		JOIN pg_depend d ON d.refclassid = 'pg_type'::regclass AND d.refobjid = type
		LEFT JOIN pg_class c ON d.classid = 'pg_class'::regclass AND c.oid = d.objid
		WHERE d.classid = 'pg_type'::regclass OR c.reltype <> 0)
	SELECT t.typrelid, '` + schema.TypePrefix + `' || t.typname, name, call FROM holders JOIN pg_type t ON t.oid = type
	UNION SELECT 0, p.proname, name, call FROM holders
	JOIN pg_depend d ON d.refclassid = 'pg_type'::regclass AND d.refobjid = type AND d.classid = 'pg_proc'::regclass
	JOIN pg_proc p ON p.oid = d.objid
	UNION SELECT c.oid, '', name, call FROM casts, pg_class c
	WHERE greatest(castsource, casttarget) < ` + firstOID + ` AND c.oid >= ` + firstOID + ` AND c.relkind IN ('r', 'p', 'f', 'v')
	ORDER BY 1, 2, 3`

var viewsSQL = `SELECT c.oid, pg_get_userbyid(c.relowner), ` + viewOption("security_invoker") + `::bool,
	` + viewOption("check_option") + ` IS NOT NULL, ` + callsOf("pg_rewrite", "r.oid") + `, ` + viewOption("security_barrier") + `::bool
	FROM pg_class c JOIN pg_rewrite r ON r.ev_class = c.oid AND r.ev_type = '1' WHERE c.oid >= ` + firstOID + ` AND c.relkind = 'v'`

func viewOption(name string) string {
	return `(SELECT option_value FROM pg_options_to_table(c.reloptions) WHERE option_name = '` + name + `')`
}

// hasSource holds for a function p, in language l, that is judged by its text.
const hasSource = `l.lanname NOT IN ('c', 'internal') AND NOT EXISTS (
	SELECT FROM pg_depend WHERE classid = 'pg_proc'::regclass AND objid = p.oid AND deptype = 'e')`

// Bits 0 and 1 of tgtype are FOR EACH ROW and BEFORE; bits 2, 3 and 4 are INSERT, DELETE and UPDATE.
var triggersSQL = `SELECT t.tgrelid, t.tgname, t.tgtype & 3 = 3 AND t.tgtype & 20 <> 0, l.lanname, ` + hasSource + `,
	p.prosrc, p.proname, encode(t.tgargs, 'hex'), ` + callsOf("pg_trigger", "t.oid") + `,
	t.tgtype & 12 <> 0, t.tgqual IS NOT NULL OR t.tgoldtable IS NOT NULL, coalesce(t.tgoldtable, t.tgnewtable) IS NOT NULL,
	t.tgtype & 4 <> 0, t.tgenabled <> 'O', t.tgtype & 1 = 0
	FROM pg_trigger t JOIN pg_proc p ON p.oid = t.tgfoid JOIN pg_language l ON l.oid = p.prolang
	JOIN pg_namespace n ON n.oid = p.pronamespace
	WHERE NOT t.tgisinternal AND t.tgenabled <> 'D' AND n.nspname <> 'shardway' ORDER BY t.tgrelid, t.tgname`

var routinesSQL = `SELECT p.proname, p.prokind IN ('a', 'w'), p.proretset, p.provolatile, l.lanname, ` + hasSource + `,
	concat_ws(';', CASE WHEN p.prosqlbody IS NULL THEN p.prosrc ELSE pg_get_function_sqlbody(p.oid) END,
		pg_get_expr(p.proargdefaults, 0)),
	CASE p.prokind WHEN 'a' THEN ` + callsOf("pg_proc", "p.oid") + ` END
	FROM pg_proc p JOIN pg_namespace n ON n.oid = p.pronamespace JOIN pg_language l ON l.oid = p.prolang
	WHERE p.oid >= ` + firstOID + ` AND n.nspname !~ '^pg_temp' AND n.nspname <> 'shardway' ORDER BY p.oid`

const builtinsSQL = `SELECT proname, prokind IN ('a', 'w'), proretset, provolatile,
	prokind = 'f' AND (prorettype || proargtypes::oid[]) && '{oid,regclass,regproc,regprocedure,regnamespace,regrole}'::regtype[]::oid[]
	FROM pg_proc WHERE pronamespace = 'pg_catalog'::regnamespace AND NOT 'internal'::regtype::oid = ANY (proargtypes)`
