WITH sold AS (
  SELECT COALESCE(SUM(s.net_amount * f.rate), 0) AS total
  FROM sales s
  JOIN fx_rates f ON f.currency = s.currency AND f.rate_on = s.sold_on
  WHERE s.status IN ('completed', 'shipped')
    AND s.sold_on >= DATE '2026-03-01' AND s.sold_on < DATE '2026-04-01'
    AND s.recorded_on <= DATE '2026-04-15'
), refunded AS (
  SELECT COALESCE(SUM(r.net_amount * f.rate), 0) AS total
  FROM refunds r
  JOIN sales s ON s.sale_id = r.sale_id
  JOIN fx_rates f ON f.currency = s.currency AND f.rate_on = r.posted_on
  WHERE s.status IN ('completed', 'shipped')
    AND r.posted_on >= DATE '2026-03-01' AND r.posted_on < DATE '2026-04-01'
    AND r.recorded_on <= DATE '2026-04-15'
)
SELECT sold.total - refunded.total AS revenue FROM sold, refunded;
