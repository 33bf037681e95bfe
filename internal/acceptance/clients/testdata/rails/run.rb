require "active_record"
require "active_record/fixtures"

dialect, host, port, username, password, database = ARGV
POSTGRES = dialect == "postgres"
ActiveRecord::Base.establish_connection(adapter: POSTGRES ? "postgresql" : "mysql2", host:, port:, username:, password:, database:)
ActiveRecord::Migration.verbose = false
migrations = ActiveRecord::MigrationContext.new("#{__dir__}/migrate", ActiveRecord::SchemaMigration)

class Genre < ActiveRecord::Base; end
class Tag < ActiveRecord::Base; end

class Author < ActiveRecord::Base
  has_many :books, -> { order(:id) }, dependent: :destroy
  has_many :reviews, through: :books
end

class Book < ActiveRecord::Base
  belongs_to :author, counter_cache: true, touch: true
  belongs_to :genre
  has_many :reviews
  has_and_belongs_to_many :tags, -> { order(:name) }
end

class Review < ActiveRecord::Base
  belongs_to :book
end

def failure
  yield
rescue ActiveRecord::ActiveRecordError => e
  p e.class, e.message
end

migrations.migrate(1)
2.times do # the second load replaces the first
  ActiveRecord::FixtureSet.reset_cache
  ActiveRecord::FixtureSet.create_fixtures("#{__dir__}/fixtures", %w[reviews books authors tags genres])
end
migrations.migrate
migrations.rollback
migrations.migrate
ActiveRecord::Base.descendants.each(&:reset_column_information)
schema = ActiveRecord::SchemaDumper.dump(ActiveRecord::Base.connection, StringIO.new).string
puts schema.gsub(/^ *enable_extension.*/, "")

# A child's id may skip ahead past 65,536, as the fixtures' ids are, so none is printed.
4.times do |i|
  author = Author.create!(email: "new#{i}@x", mentor_id: Author.first.id)
  author.books.create!(title: "B#{i}", price: i, tags: Tag.order(:name).first(i), reviews: [Review.new(stars: i)])
  p author.id
end
%i[preload eager_load].each do |load|
  p Author.send(load, books: :tags).order(:email).limit(3).offset(2).map { |a| [a.email, a.books.map { |b| [b.title, b.tags.map(&:name).sort] }.sort] }
end
p Book.joins(:author).group(:email).order(:email).sum(:price), Book.average(:price), Book.distinct.count(:title), Author.last.reviews.pluck(:stars)
p Author.where.missing(:reviews).distinct.order(:email).pluck(:email), Book.exists?(price: 2..3), Author.find_each(batch_size: 3).map(&:email)
p Book.order(:price, :id).limit(3).update_all("price = price + 1"), Book.joins(:tags).where(tags: { name: "rare" }).update_all(title: "Rare")
p Review.where(book: Book.where(title: "First")).order(:stars).limit(1).delete_all
Tag.insert_all([{ name: "old" }, { name: "odd" }])
Tag.upsert_all([{ id: Tag.find_by(name: "rare").id, name: "scarce" }])
p Tag.create_or_find_by!(name: "long").id, Tag.find_or_create_by!(name: "fresh").name, Tag.order(:name).pluck(:name)

stale = Author.find_by!(email: "ann@x")
Book.find_by!(title: "B1").update!(author: Author.find(stale.id))
failure { stale.update!(email: "late@x") }
failure { Author.create!(email: "bob@x") }
failure { Tag.find_by!(name: "old").destroy! }
Author.transaction(isolation: :repeatable_read) do
  Author.lock.find_by!(email: "dee@x").destroy!
  Author.transaction(requires_new: true) { Review.delete_all && raise(ActiveRecord::Rollback) }
end
p Author.order(:email).pluck(:email, :books_count, :lock_version), Review.count, Book.order(:price, :title).pluck(:title, :price)

migrations.migrate(0)
eval schema # as db:schema:load does
6.times { |i| Author.create!(email: "#{i}@x").books.create!(title: "T", tags: [Tag.new(name: "t#{i}")]) }
p Book.joins(:tags).order(:id).pluck(:id, :author_id, :name)
