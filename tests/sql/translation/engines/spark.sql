raises: big / n
CAST(rate AS INT), CAST(price AS BIGINT), CAST(weight AS INT), int(price), 0L + n, 1.5BD * n, big div 7, try_divide(price, n), double(n), CAST(price AS STRING)
bround(price, 1), bround(weight), bround(big, -2), round(weight * 1.1, 2), if(active, 1, 2), nvl(n, 0), nvl2(n, 1, 2), decode(n, NULL, 0, 7, 1), n <=> NULL, name || n
CAST(big AS DECIMAL(38, 2)) * rate * rate, CAST(price AS DECIMAL(38, 2)) + rate, coalesce(CAST(price AS DECIMAL(38, 2)), rate), CAST(big AS DECIMAL(38, 0)) / 7
trunc(due, 'MM'), trunc(due, 'week'), trunc(due, 'day'), date_trunc('MONTH', due), date_trunc('DAY', seen), add_months(due, 1), last_day(due), date_add(due, 3), date_sub(seen, 1), due + 1
datediff(seen, due), timestampdiff(MONTH, due, seen), datediff(DAY, due, seen), dateadd(MONTH, 1, due), dayofweek(due), weekday(due), weekofyear(due), extract(dow FROM due)
date_format(due, 'yyyy-MM'), date_format(seen, 'd MMM yy HH:mm'), date_format(due, 'Q EEEE'), to_date('2026-03-01'), to_date('01/03/2026', 'dd/MM/yyyy'), make_date(2026, 3, 1), year(due)
from_utc_timestamp(sent, 'America/New_York'), to_utc_timestamp(seen, 'Asia/Tokyo'), to_date(from_utc_timestamp(seen, 'Europe/Berlin')), convert_timezone('UTC', 'Europe/Berlin', seen)
to_utc_timestamp(TIMESTAMP '2026-10-25 02:30:00', 'Europe/Berlin'), to_utc_timestamp(TIMESTAMP '2026-03-29 02:30:00', 'Europe/Berlin')
substr(name, 0, 2), instr(name, 'n'), locate('n', name), startswith(name, 'A'), try_cast(name AS INT), name ILIKE 'AN%'
SELECT count_if(n > 100), max_by(n, id), median(price), bool_and(active), sum(big * rate) * 1.123456, sum(price) / sum(rate) FROM items
SELECT id FROM items LEFT ANTI JOIN parts USING (id)
SELECT i.id FROM items i LEFT SEMI JOIN parts p ON p.id = i.id
SELECT explode(sequence(DATE '2026-01-01', DATE '2026-03-01', INTERVAL 1 MONTH)) AS m
SELECT id, k FROM items LATERAL VIEW explode(sequence(1, 2)) e AS k
SELECT status, n * 2 AS twice, count(*) FROM items GROUP BY ALL
from_utc_timestamp(sent, 'EST'), from_utc_timestamp(sent, '-05:00'), from_utc_timestamp(sent, 'GMT+2'), sent >= '2026-03-28 20:00:00-05:00', unix_timestamp(sent), months_between(seen, due), to_char(due, 'yyyy-MM')
try_multiply(n, price), try_add(n, 1), try_subtract(n, rate), decimal(rate), array_contains(array('paid', 'void'), status), array_contains(array(7, 0), n), first(n) OVER (ORDER BY id), last(n) OVER (ORDER BY id)
try_cast(CAST(price AS STRING) AS INT), try_cast(' ' || n AS INT), try_cast(id || 'e2' AS DECIMAL(9, 1)), try_cast(id || '_0' AS INT), try_cast(name AS BOOLEAN), try_cast(' Y' AS BOOLEAN), try_cast(CAST(seen AS STRING) AS DATE), try_cast(name AS DATE), try_cast(big AS SMALLINT), CAST(name AS CHAR(6)) || '|', upper(name || 'ß')
SELECT extract(SECOND FROM t), second(t), unix_timestamp(t), CAST(t AS STRING) FROM (SELECT TIMESTAMP_NTZ '2026-03-01 10:00:05.75' AS t)
SELECT sum(n) FROM items WHERE id > 9 GROUP BY ROLLUP (status)
