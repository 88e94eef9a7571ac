-- BigQuery constructs beside the grids in test_zetasql.py. Each gives the same rows on both, or an error on both.
timestamp_diff('2026-01-02 00:00:00', '2026-01-01 12:00:00', DAY)
datetime_diff('2026-01-02 00:00:00', '2026-01-01 12:00:00', DAY)
CAST(active AS INT64)
substr(name, 0, 2)
substr(name, -2)
substr(name, 2, 0)
left(name, 2) || right(name, 9)
lpad(name, 2, 'x') || rpad(name, 7, 'xy')
trim('\u00a0a\u2003\x0b\x0c')
trim(name, 'An')
rtrim(name || ' ') = name
name || ' ' = name
length(name || ' ')
replace(name, '', 'x')
replace(name, 'n', NULL)
strpos(name, '')
instr(name, 'n')
upper('straße')
reverse('e\u0301a')
starts_with(name, '')
name LIKE 'A\\nn'
name LIKE '_nn'
name LIKE ANY ('A%', 'B%')
concat(name, NULL)
SELECT string_agg(name ORDER BY id), string_agg(DISTINCT status, '-' ORDER BY status) FROM items
SELECT any_value(name HAVING MIN big) FROM items
SELECT count(DISTINCT name), countif(n > 0), logical_and(active) FROM items
lag(n, 1, 0) OVER (ORDER BY id)
last_value(n IGNORE NULLS) OVER (ORDER BY id)
nth_value(n, 2) OVER (ORDER BY id)
sum(n) OVER (ORDER BY status)
sum(n) OVER (ORDER BY id RANGE BETWEEN 1 PRECEDING AND CURRENT ROW)
avg(price) OVER (ORDER BY id)
percent_rank() OVER (ORDER BY n)
cume_dist() OVER (ORDER BY n DESC)
ntile(3) OVER (ORDER BY id)
SELECT status, sum(n), grouping(status) FROM items GROUP BY ROLLUP (status)
SELECT sum(n) FROM items WHERE id > 9 GROUP BY ROLLUP (status)
SELECT x FROM UNNEST(generate_array(5, 1, -2)) x
SELECT x FROM UNNEST(generate_date_array('2026-01-01', '2026-02-01', INTERVAL 1 WEEK)) x
[1,2][OFFSET(5)]
[1,2][SAFE_ORDINAL(2)]
[1,2][1]
n IN UNNEST([7, NULL])
n NOT IN UNNEST([])
n IS DISTINCT FROM 7
parse_date('%Y%m%d', '20260301')
parse_date('%Y-%m', format_date('%Y-%m', due))
parse_date('%Y%m', format_date('%Y%m', due))
date(2026, id, 1)
round(2.5) + round(-0.5)
round(1.005, 2)
round(weight * 1.07, 2)
price * (1 - 0.15)
price * -0.15
price * (1 / 3)
price + 0.0000000001
price = 10.55
price * 1e-2
price / 3 * 3
price * coalesce(0.1, 0.2)
price * (0.1)
price * CAST(0.1 AS FLOAT64) / 3
CAST(0.1 AS FLOAT64) + price = 10.65
CAST(0.1234567895 AS NUMERIC)
big * big * big
id = '1'
active = 1
active = 'true'
status || id
if(n, 1, 0)
coalesce(due, seen)
coalesce(due, '2026-01-01')
SELECT n FROM items UNION DISTINCT SELECT price FROM items
SELECT n FROM items EXCEPT DISTINCT SELECT qty FROM parts
SELECT id FROM items FULL JOIN parts USING (id)
CAST(DATETIME '2026-01-01 01:02:03.5' AS STRING), CAST(DATETIME '2026-01-01 01:02:03.1234' AS STRING)
CAST(date_add('2026-01-31', INTERVAL 1 MONTH) AS STRING), timestamp_add('2026-01-31', INTERVAL 1 HOUR), date_trunc('2026-03-15', MONTH)
due <= '2026-03-01 23:59:59'
due >= '2026/03/01'
sent > due
date_add(due, INTERVAL 1 HOUR)
date_add(sent, INTERVAL 1 MONTH)
timestamp_diff(sent, sent, MONTH)
SAFE_CAST(big / n AS INT64)
ltrim(name, 'A'), rtrim(name || '\t'), lower(name), char_length(name), ends_with(name, 'n'), ifnull(n, 0), least(n, 0)
pow(2, id), ceiling(price), safe_add(n, 1), safe_subtract(price, 1), safe_multiply(rate, rate)
row_number() OVER (ORDER BY id), rank() OVER (ORDER BY status), dense_rank() OVER (ORDER BY status), lead(n) OVER (ORDER BY id), first_value(n) OVER (ORDER BY id DESC)
SELECT logical_or(active), array_agg(n IGNORE NULLS ORDER BY id DESC LIMIT 1)[OFFSET(0)] FROM items
parse_datetime('%Y-%m-%d', '2026-03-01'), parse_timestamp('%Y-%m-%d', '2026-03-01'), round(price, 1, 'ROUND_HALF_EVEN')
SELECT * EXCEPT (label) REPLACE (qty * 2 AS qty) FROM parts WHERE TRUE QUALIFY rank() OVER (ORDER BY qty DESC) = 1
SELECT sign(n) AS n, count(*) FROM items GROUP BY n HAVING n >= 0 ORDER BY n
SELECT id, (SELECT sum(qty) FROM parts p WHERE p.id = i.id) FROM items i WHERE id NOT IN (SELECT qty FROM parts) OR n > 0
