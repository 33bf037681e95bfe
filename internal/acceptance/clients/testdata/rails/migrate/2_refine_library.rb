# This one meets filled tables.
class RefineLibrary < ActiveRecord::Migration[6.1]
  disable_ddl_transaction!

  def change
    rename_column :authors, :mail, :email
    add_index :authors, :email, unique: true, algorithm: POSTGRES ? :concurrently : nil
    add_index :tags, %i[name id], unique: true
    add_reference :authors, :mentor, foreign_key: { to_table: :authors, on_delete: :nullify }
    add_check_constraint :reviews, "stars <= 5", name: "few_stars"
    change_column_null :books, :title, false, "untitled"
    up_only { change_column :books, :price, :decimal, precision: 8, scale: 2 }
  end
end
