package tpch

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"
)

const (
	// insertRows is how many rows an INSERT has.
	insertRows = 1000
	// sources is how many suppliers a part has.
	sources = 4
	// Days count from firstDay. Orders come until lastOrder, and nothing has happened after today.
	lastOrder, today = 2405, 1263
)

var firstDay = time.Date(1992, 1, 1, 0, 0, 0, 0, time.UTC)

var (
	regions = strings.Fields("AFRICA AMERICA ASIA EUROPE OCEANIA")
	// A nation is in the region of its position modulo 5.
	nations = strings.Fields(`GHANA CHILE NEPAL NORWAY FIJI KENYA PERU JAPAN SPAIN SAMOA MALI CUBA LAOS ITALY TONGA
		TOGO HAITI INDIA MALTA PALAU CHAD BRAZIL OMAN POLAND NAURU`)
	colours = strings.Fields(`amber ash azure beige black blue bronze brown cherry clay coal copper coral cream crimson denim ebony fawn fern
		flax frost ginger gold grape green grey hazel honey indigo ivory jade khaki lemon lilac lime linen mauve mint moss navy ochre olive
		onyx orange peach pearl pine pink plum red rose ruby rust sage sand scarlet silver sky slate snow steel straw tan teal violet white`)
	words = strings.Fields(`fragile crates late refunds pallets arrive before after noon dock sealed heavy spare checked twice by the
		clerk notes missing label urgent quiet stacked near gate under cover signed again`)
	grades     = strings.Fields("STANDARD SMALL MEDIUM LARGE ECONOMY PROMO")
	finishes   = strings.Fields("ANODIZED BURNISHED PLATED POLISHED BRUSHED")
	metals     = strings.Fields("TIN NICKEL BRASS STEEL COPPER")
	sizes      = strings.Fields("SM LG MED JUMBO WRAP")
	packings   = strings.Fields("CASE BOX BAG JAR PKG PACK CAN DRUM")
	segments   = strings.Fields("AUTOMOBILE BUILDING FURNITURE MACHINERY HOUSEHOLD")
	priorities = []string{"1-URGENT", "2-HIGH", "3-MEDIUM", "4-NOT SPECIFIED", "5-LOW"}
	handling   = []string{"DELIVER IN PERSON", "COLLECT COD", "NONE", "TAKE BACK RETURN"}
	modes      = []string{"REG AIR", "AIR", "RAIL", "SHIP", "TRUCK", "MAIL", "FOB"}
)

type generator struct {
	*rand.Rand
	suppliers, parts, customers, orders int
	pending                             map[string][]string
	run                                 func(insert string)
}

// Generate calls run with the INSERTs that fill the tables, parents first. Scale 1 has 1.5 million orders.
func Generate(seed uint64, scale float64, run func(insert string)) {
	count := func(full int) int { return max(int(float64(full)*scale), len(nations)) }
	g := &generator{rand.New(rand.NewPCG(seed, 0)), count(10_000), count(200_000), count(150_000), count(1_500_000), map[string][]string{}, run}
	for i, name := range regions {
		g.add("region", i, name, g.text(100))
	}
	for i, name := range nations {
		g.add("nation", i, name, i%len(regions), g.text(100))
	}
	for i := 1; i <= g.suppliers; i++ {
		nation := i % len(nations)
		g.add("supplier", i, fmt.Sprintf("Supplier#%09d", i), g.text(40), nation, g.phone(nation), g.balance(), g.text(100))
	}
	for i := 1; i <= g.parts; i++ {
		g.addPart(i)
	}
	for i := 1; i <= g.customers; i++ {
		nation := g.IntN(len(nations))
		g.add("customer", i, fmt.Sprintf("Customer#%09d", i), g.text(40), nation, g.phone(nation), g.balance(), g.pick(segments), g.text(117))
	}
	for i := range g.orders {
		g.addOrder(i/8*32 + i%8 + 1)
	}
	g.flush()
}

func (g *generator) addPart(key int) {
	name := strings.Join([]string{g.pick(colours), g.pick(colours), g.pick(colours), g.pick(colours)}, " ")
	maker := g.between(1, 5)
	g.add("part", key, name, fmt.Sprint("Manufacturer#", maker), fmt.Sprint("Brand#", 10*maker+g.between(1, 5)),
		g.pick(grades)+" "+g.pick(finishes)+" "+g.pick(metals), g.between(1, 50), g.pick(sizes)+" "+g.pick(packings), price(key), g.text(23))
	for i := range sources {
		g.add("partsupp", key, g.supplier(key, i), g.between(1, 9999), cents(g.between(100, 100_000)), g.text(199))
	}
}

func (g *generator) supplier(part, i int) int { return (part+i*(g.suppliers/sources))%g.suppliers + 1 }

func price(part int) cents { return cents(90_000 + part*37%110_000) }

func (g *generator) addOrder(key int) {
	customer := g.between(1, g.customers)
	if customer%3 == 0 { // these have no orders
		customer--
	}
	ordered, total, shipped := g.IntN(lastOrder), cents(0), 0
	lines := make([][]any, g.between(1, 7))
	for i := range lines {
		part, quantity, ship := g.between(1, g.parts), g.between(1, 50), ordered+g.between(1, 121)
		receipt, flag, status := ship+g.between(1, 30), "N", "O"
		if receipt <= today {
			flag = g.pick([]string{"R", "A"})
		}
		if ship <= today {
			status, shipped = "F", shipped+1
		}
		total += price(part) * cents(quantity)
		lines[i] = []any{key, part, g.supplier(part, g.IntN(sources)), i + 1, quantity, price(part) * cents(quantity), cents(g.IntN(11)), cents(g.IntN(9)),
			flag, status, day(ship), day(ordered + g.between(30, 90)), day(receipt), g.pick(handling), g.pick(modes), g.text(44)}
	}
	status := "P"
	switch shipped {
	case 0:
		status = "O"
	case len(lines):
		status = "F"
	}
	g.add("orders", key, customer, status, total, day(ordered), g.pick(priorities), fmt.Sprintf("Clerk#%09d", g.between(1, 1000)), 0, g.text(79))
	for _, line := range lines {
		g.add("lineitem", line...)
	}
}

func (g *generator) add(table string, values ...any) {
	spelled := make([]string, len(values))
	for i, v := range values {
		if spelled[i] = fmt.Sprint(v); v == any(spelled[i]) {
			spelled[i] = "'" + spelled[i] + "'"
		}
	}
	if g.pending[table] = append(g.pending[table], "("+strings.Join(spelled, ",")+")"); len(g.pending[table]) == insertRows {
		g.flush()
	}
}

func (g *generator) flush() {
	for _, table := range Tables {
		if rows := g.pending[table]; len(rows) > 0 {
			g.run("INSERT INTO " + table + " VALUES " + strings.Join(rows, ","))
		}
	}
	clear(g.pending)
}

func (g *generator) between(low, high int) int { return low + g.IntN(high-low+1) }

func (g *generator) pick(choices []string) string { return choices[g.IntN(len(choices))] }

// text returns words that take between about a third and all of length.
func (g *generator) text(length int) string {
	text, goal := g.pick(words), g.between(length/3, length)
	for next := g.pick(words); len(text)+1+len(next) <= goal; next = g.pick(words) {
		text += " " + next
	}
	return text
}

func (g *generator) phone(nation int) string {
	return fmt.Sprintf("%d-%d-%d-%d", nation+10, g.between(100, 999), g.between(100, 999), g.between(1000, 9999))
}

func (g *generator) balance() cents { return cents(g.between(-99_999, 999_999)) }

func day(n int) string { return firstDay.AddDate(0, 0, n).Format(time.DateOnly) }

type cents int

func (c cents) String() string { return fmt.Sprintf("%.2f", float64(c)/100) }
