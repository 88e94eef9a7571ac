-- MySQL dump 10.13
/*!40101 SET @OLD_CHARACTER_SET_CLIENT=@@CHARACTER_SET_CLIENT */;
CREATE DATABASE /*!32312 IF NOT EXISTS*/ `store`;
USE `store`;
DROP TABLE IF EXISTS `order`;
CREATE TABLE `order` (
  `id` int(10) unsigned NOT NULL AUTO_INCREMENT,
  `buyer_id` int NOT NULL COMMENT 'it\'s NOT NULL, (really',
  `state` enum('new','paid') CHARACTER SET utf8mb4 COLLATE utf8mb4_bin DEFAULT NULL,
  `channel` varchar(8) NOT NULL DEFAULT 'web',
  `key` varchar(32) NOT NULL,
  `is_gift` tinyint(1) NOT NULL DEFAULT '0',
  `stars` tinyint DEFAULT NULL,
  `total` decimal(10,2) NOT NULL,
  `placed` timestamp NOT NULL DEFAULT CURRENT_TIMESTAMP ON UPDATE CURRENT_TIMESTAMP,
  `extras` set('wrap','card') DEFAULT NULL,
  PRIMARY KEY (`id`) USING BTREE,
  UNIQUE KEY `by_key` (`key`(10)),
  KEY `by_buyer` (`buyer_id`,`placed`),
  FULLTEXT KEY `search` (`key`),
  CONSTRAINT `order_ibfk_1` FOREIGN KEY (`buyer_id`) REFERENCES `buyers` (`id`) ON DELETE SET NULL,
  CONSTRAINT `order_chk_1` CHECK ((`channel` in (_utf8mb4'web',_utf8mb4'pos'))),
  CONSTRAINT `order_chk_2` CHECK (((`stars` >= 1) and (`stars` < 6))),
  CONSTRAINT `order_chk_3` CHECK ((`total` > -(1)))
) ENGINE=InnoDB AUTO_INCREMENT=7 DEFAULT CHARSET=utf8mb4;
LOCK TABLES `order` WRITE;
INSERT INTO `order` VALUES (1,1,'new','web','CREATE TABLE x (a int);\'',0,1,1.00,'2026-01-01',NULL);
UNLOCK TABLES;
CREATE TABLE `buyers` (`id` int NOT NULL, `name` text);
ALTER TABLE `buyers` ADD PRIMARY KEY (`id`), ADD KEY `by_name` (`name`(5));
ALTER TABLE `buyers` MODIFY `id` bigint NOT NULL AUTO_INCREMENT, AUTO_INCREMENT=3;
DELIMITER ;;
CREATE PROCEDURE `rebuild`() BEGIN DROP TABLE `buyers`; CREATE TABLE scratch (a int); END ;;
DELIMITER ;
