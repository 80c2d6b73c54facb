/* Functions of the core that may not be linked in yet. */
#pragma weak pynn_network_read_buffer
#pragma weak pynn_network_write_armnn
