big / n, price / n, weight / n, n % n, big DIV n, price DIV 0.3, big * rate DIV 100
CAST(rate AS SIGNED), CAST(price AS SIGNED), CAST(weight AS SIGNED), CAST(big AS UNSIGNED), CAST(big AS DECIMAL(5, 1)), CAST(price AS CHAR), CONVERT(rate, DECIMAL(9, 3))
truncate(rate, 2), truncate(big / 7, 1), if(active, 1, 2.5), ifnull(n, 0), isnull(n), (n > 0) + active, n <=> NULL, n > 0 XOR active, id = '2'
status = "Paid", locate('N', name), instr(name, 'N'), name = 'ánn'
week(due), week(due, 3), week(due, 5), weekday(due), dayofweek(due), dayofyear(due), weekofyear(due), quarter(due), year(due), month(seen), hour(seen)
extract(YEAR_MONTH FROM due), left(due, 7), substr(seen, 1, 10), last_day(seen), monthname(due), dayname(due), makedate(year(due), 1), curdate()
date_format(due, '%Y-%m-01'), date_format(seen, '%e/%c/%y %H:%i:%s'), date_format(due, '%M %b %W %x-%v %U'), date_format(due, '%Y%m') = 202603
str_to_date('01/03/2026', '%d/%m/%Y'), due >= 20260301, due = '2026-3-1', date_format(due, '%Y-%m-01') < due, CAST('2026-03-01' AS DATETIME)
date_add(due, INTERVAL 1 QUARTER), date_sub(seen, INTERVAL n DAY), adddate(due, 3), due + INTERVAL 1 WEEK, '2026-01-31' + INTERVAL 1 MONTH, timestampadd(MONTH, 1, due)
datediff(seen, due), timestampdiff(DAY, due, seen), timestampdiff(MONTH, due, seen), timestampdiff(YEAR, seen, due), timestampdiff(HOUR, due, seen)
convert_tz(seen, '+00:00', '-05:00'), date(sent), substr(name, 0, 2), substr(name, -2), concat(year(due), '-Q', quarter(due)), concat(n / 3)
SELECT sum(n > 0), sum(status = 'PAID'), group_concat(name ORDER BY id SEPARATOR '|'), count(DISTINCT n, status) FROM items
SELECT status, sum(n) AS n FROM items GROUP BY status HAVING n > 0
SELECT id, n * 2 AS twice FROM items WHERE id > 1 HAVING twice > 0
SELECT status, count(*) FROM items WHERE id > 0 OR id IS NULL GROUP BY status WITH ROLLUP HAVING count(*) > 0
SELECT id FROM items WHERE n ORDER BY id LIMIT 1, 2
SELECT 1 FROM dual
BINARY name = 'ann', name LIKE BINARY 'a%', name COLLATE utf8mb4_bin = 'ann', active = '1', field(status, 'PAID', 'open'), mid(name, 1, 2)
yearweek(due, 3), yearweek(due, 1), timestamp(due), unix_timestamp(DATE '2026-03-01'), greatest(due, '2026-03-01'), least(seen, '2026-03-01') < due, convert_tz(seen, '+02:00', '-11:00')
SELECT STRAIGHT_JOIN count(*) FROM items JOIN parts ON parts.id = items.id
concat(CAST(name AS CHAR(6)), '|'), CAST(big AS CHAR(2)), length(concat(name, ' ')), concat(name, ' ') LIKE name
only MySQL: concat(name, ' ') = name
CAST(concat(left(due, 8), '31') AS DATE), CAST(name AS DATE), date(date_format(due, '%Y%m%d')), CAST(concat(due, ' 10:30') AS DATETIME), CAST('none' AS DATE)
CAST('1.9' AS SIGNED), CAST(' 12' AS DECIMAL(5, 1)), CAST('1e2' AS DECIMAL)
CAST(CAST(seen AS DATETIME(3)) AS CHAR), CAST(CAST(seen AS DATETIME) AS CHAR)
only MySQL: CAST(seen + INTERVAL 500000 MICROSECOND AS DATETIME)
timestampdiff(SECOND, seen + INTERVAL 500000 MICROSECOND, seen + INTERVAL 2 SECOND), timestampdiff(MONTH, seen + INTERVAL 1 MICROSECOND, seen + INTERVAL 12 MONTH), unix_timestamp(seen + INTERVAL 750000 MICROSECOND), second(seen + INTERVAL 750000 MICROSECOND)
SELECT sum(n) FROM items WHERE id > 9 GROUP BY status WITH ROLLUP
