"""Array algorithms: nearest neighbours, prototypes, lattices, graphs and trees."""
