class CreateLibrary < ActiveRecord::Migration[6.1]
  def change
    create_table(:genres) { |t| t.string :name }
    create_table :authors, comment: "who writes" do |t|
      t.string :mail, null: false
      t.integer :books_count, :lock_version, default: 0, null: false
      t.timestamps
    end
    create_table :books do |t|
      t.references :author, null: false, foreign_key: { on_delete: :cascade }
      t.references :genre, foreign_key: true
      t.string :title
      t.integer :price, default: 9
    end
    create_table :reviews do |t|
      t.references :book, foreign_key: { on_delete: :nullify }
      t.integer :stars
    end
    create_table(:tags) { |t| t.string :name, index: { unique: true } }
    create_join_table :books, :tags, column_options: { foreign_key: true }
  end
end
