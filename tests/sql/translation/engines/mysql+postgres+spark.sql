greatest(n, price), least(n, 0), greatest(due, DATE '2026-01-01'), concat(name, '-', n), concat_ws('-', name, n)
CAST(rate AS DECIMAL), CAST(rate AS DECIMAL(10, 2)), CAST(price AS DECIMAL(20)), CAST(weight AS DECIMAL(10, 1))
price / rate, big / rate, n / 3.0, price / 3
only MySQL: 1 / rate * big, n / 3 * 3000000
n * 100.0 / big
price / nullif(n, 0), round(price / nullif(n, 0), 2), mod(n, 3), mod(price, 2)
round(big, -2), round(price, -1)
extract(year FROM due), extract(quarter FROM due), extract(month FROM due) / 2, extract(day FROM seen), extract(hour FROM seen), extract(week FROM due)
due + INTERVAL '1' month, due - INTERVAL '1' year, seen + INTERVAL '1' day, due + INTERVAL '2' hour, CAST(seen AS DATE), date(seen)
left(name, 2), right(name, 2), lpad(name, 5, '0'), rpad(name, 2, 'x'), position('n' IN name), reverse(name), char_length(name)
substring(name FROM 2 FOR 2), trim(LEADING 'a' FROM name)
SELECT stddev_pop(n), var_pop(weight) FROM items WHERE n IN (0, 1) AND weight = 0
only MySQL: SELECT sum(big / rate), sum(price / 7) FROM items
round(price, 1), round(rate, 2), round(price * rate, 2), round(n), round(price)
round(big / 100.0, 1), round(price * 1.0 / rate, 2)
SELECT coalesce(sum(price * rate), sum(price)), sum(price) / count(*) FROM items
SELECT round(sum(big * rate) / 100.0, 2) FROM items
