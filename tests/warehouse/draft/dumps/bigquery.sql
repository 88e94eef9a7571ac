CREATE TABLE `my-project.shop.events` (
  id INT64 NOT NULL OPTIONS(description="NOT NULL, and UNIQUE"),
  items ARRAY<STRUCT<sku STRING, quantity INT64>>,
  value NUMERIC,
  happened TIMESTAMP,
  PRIMARY KEY (id) NOT ENFORCED
)
PARTITION BY DATE(happened);
CREATE TABLE my-project.shop.users (id INT64, born DATE);
