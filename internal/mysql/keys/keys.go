// Package keys is MySQL's and MariaDB's rules for storing and comparing values, as value.Keys.
package keys
