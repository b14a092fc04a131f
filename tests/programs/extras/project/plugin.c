int from_plugin(int value)
{
    return value + 1;
}
