WITH eligible AS (
  SELECT s.*, f.rate
  FROM sales s
  JOIN fx_rates f ON f.currency = s.currency AND f.rate_on = s.sold_on
  WHERE s.status IN ('completed', 'shipped') AND s.recorded_on <= DATE '2026-04-15'
)
SELECT
  (SELECT COALESCE(SUM((net_amount + tax_amount) * rate), 0)
   FROM eligible
   WHERE sold_on BETWEEN DATE '2026-03-01' AND DATE '2026-03-31')
  - (SELECT COALESCE(SUM((r.net_amount + r.tax_amount) * e.rate), 0)
     FROM refunds r
     JOIN eligible e ON e.sale_id = r.sale_id
     WHERE r.posted_on BETWEEN DATE '2026-03-01' AND DATE '2026-03-31'
       AND r.recorded_on <= DATE '2026-04-15') AS revenue;
