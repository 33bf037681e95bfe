require "active_record"

_, dialect, host, port, username, password, database = ARGV
ActiveRecord::Base.establish_connection(adapter: dialect == "postgres" ? "postgresql" : "mysql2", host:, port:, username:, password:, database:)

class Account < ActiveRecord::Base
  self.table_name = "bench_account"
end

works = [
  ->(key) { Account.find(key) },
  ->(key) { Account.increment_counter(:writes, key) },
  ->(key) { Account.transaction { Account.find(key).increment!(:writes) } }
]
$stdout.sync = true
$stdin.each_line do |line|
  work, milliseconds, rows = line.split.map(&:to_i)
  finish = Time.now + milliseconds / 1000.0
  puts((1..).find { |count| works[work].call(count * 7919 % rows + 1) && Time.now >= finish })
end
