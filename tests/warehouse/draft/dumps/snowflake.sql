create or replace schema RAW.STRIPE;
create or replace TRANSIENT TABLE RAW.STRIPE.CHARGE cluster by (CREATED)(
	ID VARCHAR(16777216) NOT NULL,
	CUSTOMER_ID NUMBER(38,0) COMMENT 'the payer',
	AMOUNT NUMBER(12,2) NOT NULL,
	FEE_RATE FLOAT,
	CREATED TIMESTAMP_NTZ(9) NOT NULL,
	METADATA VARIANT,
	_SYNCED TIMESTAMP_TZ(9),
	primary key (ID),
	foreign key (CUSTOMER_ID) references RAW.STRIPE.CUSTOMER(ID)
)COMMENT='from the loader'
;
create or replace TABLE RAW.STRIPE.CUSTOMER (
	ID NUMBER(38,0) NOT NULL autoincrement start 1 increment 1 noorder,
	EMAIL VARCHAR(256) WITH MASKING POLICY RAW.SECURITY.HIDE,
	constraint PK primary key (ID) rely
);
create or replace TABLE RAW.CRM.CUSTOMER (ID INT, HOME GEOGRAPHY);
create table RAW.STRIPE.BIG as select * from RAW.STRIPE.CHARGE where AMOUNT > 100;
create or replace view RAW.STRIPE.PAID(ID) as select ID from RAW.STRIPE.CHARGE;
