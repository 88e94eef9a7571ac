USE [Books]
GO
CREATE TYPE [dbo].[Flag] FROM [bit] NOT NULL
GO
PRINT 'Creating tables'
CREATE TABLE [dbo].[Customer](
	[CustomerID] [int] IDENTITY(1,1) NOT FOR REPLICATION NOT NULL,
	[Name] [nvarchar](max) NULL,
	[Active] [dbo].[Flag],
	[rowguid] [uniqueidentifier] ROWGUIDCOL NOT NULL,
 CONSTRAINT [PK_Customer] PRIMARY KEY CLUSTERED
(
	[CustomerID] ASC
)WITH (PAD_INDEX = OFF, IGNORE_DUP_KEY = OFF) ON [PRIMARY]
) ON [PRIMARY] TEXTIMAGE_ON [PRIMARY]
CREATE TABLE [Sales].[Order Details](
	[CustomerID] [int] NOT NULL,
	[Status] [nchar](1) NOT NULL,
	[Quantity] [tinyint] NOT NULL,
	[Unit Price] [money] NOT NULL,
	[LineTotal]  AS ([Unit Price]*[Quantity]),
	[Ordered] [datetime2](7) NOT NULL,
	[Version] [timestamp] NOT NULL,
	INDEX [IX_Ordered] NONCLUSTERED ([Ordered])
) ON [PRIMARY]
GO
CREATE UNIQUE NONCLUSTERED INDEX [AK_guid] ON [dbo].[Customer] ([rowguid] ASC) ON [PRIMARY]
GO
ALTER TABLE [Sales].[Order Details] ADD  CONSTRAINT [DF_Ordered]  DEFAULT (getdate()) FOR [Ordered]
GO
ALTER TABLE [Sales].[Order Details]  WITH CHECK ADD  CONSTRAINT [FK_Customer] FOREIGN KEY([CustomerID])
REFERENCES [dbo].[Customer] ([CustomerID])
GO
ALTER TABLE [Sales].[Order Details] CHECK CONSTRAINT [FK_Customer]
ALTER TABLE [Sales].[Order Details]  WITH NOCHECK ADD  CONSTRAINT [CK_Status] CHECK  (([Status]=N'S' OR [Status]=N'C'))
ALTER TABLE [Sales].[Order Details] ADD CONSTRAINT [CK_Quantity] CHECK ([Quantity]>(0)), CONSTRAINT [CK_Ordered] CHECK ([Ordered]<=getdate())
GO
CREATE PROCEDURE [dbo].[Report] AS CREATE TABLE #scratch (a int) SELECT 1
GO
GRANT CREATE TABLE TO [analyst]
