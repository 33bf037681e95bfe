package clients

import (
	"encoding/json"
	"errors"
	"fmt"
	"testing"
	"time"

	gormmysql "gorm.io/driver/mysql"
	gormpostgres "gorm.io/driver/postgres"
	"gorm.io/gorm"
	"gorm.io/gorm/clause"
	"gorm.io/gorm/logger"

	"github.com/shardway/shardway/internal/testdb"
)

type (
	Author struct {
		gorm.Model
		Email string `gorm:"size:50;uniqueIndex"`
		Books []Book `gorm:"constraint:OnDelete:CASCADE"`
	}
	Book struct {
		ID, AuthorID uint
		GenreID      *uint
		Genre        *Genre
		Price        int      `gorm:"default:9;check:price >= 0"`
		Tags         []Tag    `gorm:"many2many:books_tags"`
		Reviews      []Review `gorm:"constraint:OnDelete:SET NULL"`
	}
	Genre struct {
		ID   uint
		Name string
	}
	Review struct {
		ID     uint
		BookID *uint
		Stars  int
	}
	Tag struct {
		ID   uint
		Name string `gorm:"size:20;unique"`
	}
)

func withGorm(_ *testing.T, at testdb.Database, s *transcript) {
	dialector := gormpostgres.Open(at.URL())
	if at.Dialect == "mysql" {
		dialector = gormmysql.Open(mysqlAddress(at, "parseTime=true"))
	}
	db := must(gorm.Open(dialector, &gorm.Config{Logger: logger.Discard, NowFunc: func() time.Time { return time.Unix(1e9, 0) }}))
	defer shut(must(db.DB()))
	show := func(result *gorm.DB) {
		check(result.Error)
		s.show(result.RowsAffected, string(must(json.Marshal(result.Statement.Dest))))
	}
	models := []any{&Author{}, &Genre{}, &Book{}, &Review{}, &Tag{}}
	check(db.AutoMigrate(models...))

	genre, tags := Genre{Name: "novel"}, []Tag{{Name: "old"}, {Name: "new"}, {Name: "long"}, {Name: "rare"}, {Name: "odd"}}
	show(db.Create(&genre))
	show(db.Create(&tags))
	var authors []Author
	for i := range 5 {
		authors = append(authors, Author{Email: fmt.Sprint(i, "@x"), Books: []Book{{Price: i, Tags: tags[:i], Genre: &genre}, {Reviews: []Review{{Stars: i}, {Stars: 1}}}}})
	}
	check(db.CreateInBatches(&authors, 3).Error)
	check(db.AutoMigrate(models...)) // reads the schema back, and finds nothing to do

	byID := func(db *gorm.DB) *gorm.DB { return db.Order("id") }
	show(db.Preload("Books", byID).Preload("Books.Tags", byID).Preload("Books.Reviews", byID).Order("email DESC").Limit(3).Find(&[]Author{}))
	show(db.Joins("Genre").Last(&Book{}, "price < ?", 9))
	show(db.Model(&Book{}).Select("author_id, max(price) AS top").Group("author_id").Having("count(*) > ?", 1).Order("author_id").Find(&[]map[string]any{}))
	authors[1].Email, authors[1].Books[0].Price = "saved@x", 70
	show(db.Session(&gorm.Session{FullSaveAssociations: true}).Save(&authors[1]))
	check(db.Model(&authors[3].Books[0]).Association("Tags").Replace(tags[2:]))
	check(db.Model(&authors[0]).Association("Books").Append(&authors[2].Books[1])) // moves the book
	show(db.Delete(&authors[2]))
	show(db.Where(Tag{Name: "fresh"}).FirstOrCreate(&Tag{}))
	s.show(db.Create(&Author{Email: "0@x"}).Error)
	s.show(db.Clauses(clause.OnConflict{DoNothing: true}).Create(&[]Tag{{Name: "old"}, {Name: "more"}}).RowsAffected)
	check(db.Transaction(func(tx *gorm.DB) error {
		show(tx.Clauses(clause.Locking{Strength: "UPDATE"}).First(&Book{}, "price = ?", 9))
		s.show(tx.Transaction(func(tx *gorm.DB) error {
			return errors.Join(tx.Where("stars > 0").Delete(&Review{}).Error, errors.New("undone"))
		}))
		return tx.Model(&Book{}).Where("author_id IN (?)", tx.Model(&Author{}).Select("id")).Update("price", gorm.Expr("price + ?", 1)).Error
	}))
	var batch []Book
	check(db.Preload("Reviews", byID).FindInBatches(&batch, 4, func(*gorm.DB, int) error {
		s.show(string(must(json.Marshal(batch))))
		return nil
	}).Error)

	migrator := db.Migrator()
	check(migrator.RenameColumn(&Review{}, "stars", "points"))
	check(migrator.DropConstraint(&Book{}, "Reviews"))
	s.show(migrator.HasConstraint(&Book{}, "Reviews"), migrator.CreateConstraint(&Book{}, "Reviews"), migrator.HasConstraint(&Book{}, "Reviews"))
	for _, column := range must(migrator.ColumnTypes(&Author{})) {
		unique, _ := column.Unique()
		generated, _ := column.AutoIncrement()
		s.show(column.Name(), column.DatabaseTypeName(), unique, generated)
	}
}
